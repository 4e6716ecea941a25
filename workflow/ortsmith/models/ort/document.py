"""A whole `.ort` file as nested dictionaries, and back to bytes that follow from the content alone.

ONNX Runtime lays the file's parts out in the order of hash tables whose seeds differ from process to process. This
writes the FlatBuffers tables in the order of the schema, then each distinct string, then the arrays. Python's
own builder would hold a second copy of the weights, and is several times slower.
"""

import logging
import mmap
import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from ortsmith.base import files

Record = dict[str, Any]
"""A table, without the fields that have their defaults. An array of numbers is `bytes` or a `Blob`."""

# The fields of each table of `ort.fbs`, in order. One letter is a scalar in `struct`'s notation, `[8]` an array of
# items of that many bytes, and `[Name]` a vector.
TABLES = {
    "InferenceSession": "version:text model:Model -:- resolver:Resolver",
    "Model": "ir:q opsets:[OperatorSetId] producer:text producer_version:text domain:text version:q doc:text "
    "graph:Graph graph_doc:text properties:[Property]",
    "OperatorSetId": "name:text version:q",
    "Property": "name:text value:text",
    "Graph": "initializers:[Tensor] values:[ValueInfo] nodes:[Node] node_limit:I edges:[NodeEdge] inputs:[text] "
    "outputs:[text] sparse:[SparseTensor] optimizations:Optimizations",
    "Tensor": "name:text doc:text dims:[8] type:i data:[1] strings:[text] external_offset:q",
    "SparseTensor": "values:Tensor indices:Tensor dims:[8]",
    "ValueInfo": "name:text doc:text type:TypeInfo",
    "TypeInfo": "denotation:text kind:B value:union",
    "TensorType": "element:i shape:Shape",
    "SequenceType": "element:TypeInfo",
    "MapType": "key:i value:TypeInfo",
    "Shape": "dimensions:[Dimension]",
    "Dimension": "value:DimensionValue denotation:text",
    "DimensionValue": "kind:B size:q name:text",
    "Node": "name:text doc:text domain:text version:i index:I operator:text type:i provider:text inputs:[text] "
    "outputs:[text] attributes:[Attribute] counts:[4] captures:[text]",
    "Attribute": "name:text doc:text type:i float:f int:q string:text tensor:Tensor graph:Graph floats:[4] ints:[8] "
    "strings:[text] tensors:[Tensor] graphs:[Graph]",
    "NodeEdge": "index:I inputs:[12] outputs:[12]",
    "Optimizations": "records:[OptimizerRecords]",
    "OptimizerRecords": "name:text records:[OptimizationRecord]",
    "OptimizationRecord": "action:text nodes:NodeIndices -:- produced:[text]",
    "NodeIndices": "indices:[4] inputs:I outputs:I variadic_input:B variadic_output:B more_inputs:I more_outputs:I",
    "Resolver": "operators:[OperatorTypes]",
    "OperatorTypes": "name:text types:[TypeArguments]",
    "TypeArguments": "name:text arguments:[Argument]",
    "Argument": "side:B index:I",
}
FIELDS = {name: [tuple(field.split(":")) for field in fields.split()] for name, fields in TABLES.items()}
UNION = {1: "TensorType", 2: "SequenceType", 3: "MapType"}
FROM_HASH_TABLES = ("OperatorSetId", "Property", "ValueInfo", "Attribute")
"""Their vectors have no order of their own, so they are sorted by name."""
IDENTIFIER = b"ORTM"
LARGE_ARRAY, LARGE_ALIGNMENT = 128, 64
CHUNK = 2**24

_U32 = struct.Struct("<I")
_SCALARS = {letter: struct.Struct(f"<{letter}") for letter in "BiIqf"}

log = logging.getLogger(__name__)


class UnknownField(Exception):
    """Names its table."""


@dataclass(frozen=True)
class Blob:
    """Bytes that are read or computed only when they are needed."""

    size: int
    chunks: Callable[[], Iterable[bytes | memoryview]]

    def __len__(self) -> int:
        return self.size

    def __bytes__(self) -> bytes:
        return b"".join(self.chunks())


@contextmanager
def read_document(path: Path) -> Iterator[Record]:
    """Its blobs can be read until the block ends."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield _Reader(file, data).read("InferenceSession", 0)


def write_document(document: Record, path: Path) -> None:
    with path.open("wb") as file:
        _Writer().write(document, file)


def make_reproducible(path: Path) -> None:
    try:
        with files.atomic_path(path) as scratch, read_document(path) as document:
            write_document(document, scratch)
    except UnknownField as table:
        log.warning("This ONNX Runtime's `.ort` files have new fields in %s, so their bytes vary between runs.", table)


class _Reader:
    def __init__(self, file: BinaryIO, data: mmap.mmap) -> None:
        self.file, self.data = file, data

    def read(self, kind: str, place: int) -> Any:
        at = place + _U32.unpack_from(self.data, place)[0]
        if kind in FIELDS:
            return self._table(kind, at)
        start, count = at + 4, _U32.unpack_from(self.data, at)[0]
        if kind == "text":
            return self.data[start : start + count].decode(errors="surrogateescape")
        if not kind[1].isdigit():
            return [self.read(kind[1:-1], item) for item in range(start, start + 4 * count, 4)]
        size = count * int(kind[1:-1])
        is_large = kind == "[1]" and size >= LARGE_ARRAY
        return Blob(size, lambda: self._chunks(start, size)) if is_large else self.data[start : start + size]

    def _chunks(self, start: int, size: int) -> Iterator[bytes]:
        """Through the mapping, the weights would count as this process's memory."""
        for done in range(0, size, CHUNK):
            self.file.seek(start + done)
            yield self.file.read(min(CHUNK, size - done))

    def _table(self, name: str, at: int) -> Record:
        vtable = at - struct.unpack_from("<i", self.data, at)[0]
        slots = struct.unpack_from(
            f"<{struct.unpack_from('<H', self.data, vtable)[0] // 2 - 2}H", self.data, vtable + 4
        )
        if any(slots[len(FIELDS[name]) :]):
            raise UnknownField(name)
        record: Record = {}
        for (field, declared), slot in zip(FIELDS[name], slots, strict=False):
            if slot:
                kind = UNION.get(record["kind"], "-") if declared == "union" else declared
                if kind == "-":
                    raise UnknownField(name)
                scalar = _SCALARS.get(kind)
                record[field] = scalar.unpack_from(self.data, at + slot)[0] if scalar else self.read(kind, at + slot)
        return record


class _Writer:
    def __init__(self) -> None:
        self.out = bytearray(bytes(4) + IDENTIFIER)
        self.vtables: dict[bytes, int] = {}
        self.strings: dict[str, list[int]] = {}
        """The places in `out` that refer to each."""
        self.arrays: list[tuple[int, bytes | Blob]] = []
        """Each large one, after its place in `out`."""

    def write(self, document: Record, file: BinaryIO) -> None:
        self._add("InferenceSession", document, 0)
        for text, places in self.strings.items():
            self._align(4)
            for place in places:
                self._point(place, len(self.out))
            encoded = text.encode(errors="surrogateescape")
            self.out += _U32.pack(len(encoded)) + encoded + b"\0"
        end, starts = len(self.out), []
        for place, array in self.arrays:
            starts.append(end + -(end + 4) % LARGE_ALIGNMENT)
            self._point(place, starts[-1])
            end = starts[-1] + 4 + len(array)
        file.write(self.out)
        for start, (_, array) in zip(starts, self.arrays, strict=True):
            file.write(bytes(start - file.tell()) + _U32.pack(len(array)))
            file.writelines(array.chunks() if isinstance(array, Blob) else [array])

    def _align(self, size: int, after: int = 0) -> None:
        self.out += bytes(-(len(self.out) + after) % size)

    def _point(self, place: int, at: int) -> None:
        _U32.pack_into(self.out, place, at - place)

    def _add(self, kind: str, value: Any, place: int) -> None:
        if kind == "text":
            self.strings.setdefault(value, []).append(place)
        elif kind[0] != "[":
            self._table(kind, value, place)
        elif kind[1].isdigit():
            self._array(int(kind[1:-1]), value, place)
        else:
            self._vector(kind[1:-1], value, place)

    def _array(self, item_size: int, array: bytes | Blob, place: int) -> None:
        if 4 + len(array) >= LARGE_ARRAY and item_size == 1:
            self.arrays.append((place, array))
        else:
            self._align(4 if item_size % 8 else 8, after=4)
            self._point(place, len(self.out))
            self.out += _U32.pack(len(array) // item_size) + bytes(array)

    def _vector(self, kind: str, items: list[Any], place: int) -> None:
        if kind in FROM_HASH_TABLES:
            items = sorted(items, key=lambda item: item.get("name", ""))
        self._align(4)
        self._point(place, start := len(self.out))
        self.out += _U32.pack(len(items)) + bytes(4 * len(items))
        for index, item in enumerate(items):
            self._add(kind, item, start + 4 + 4 * index)

    def _table(self, name: str, record: Record, place: int) -> None:
        present = {index: (record[field], kind) for index, (field, kind) in enumerate(FIELDS[name]) if field in record}
        cells = {
            index: _SCALARS[kind].pack(value) if kind in _SCALARS else bytes(4)
            for index, (value, kind) in present.items()
        }
        offsets, body = [0] * (max(cells, default=-1) + 1), bytearray()
        for index in sorted(cells, key=lambda index: -len(cells[index])):
            offsets[index] = 4 + len(body)
            body += cells[index]
        vtable = struct.pack(f"<{len(offsets) + 2}H", 4 + 2 * len(offsets), 4 + len(body), *offsets)
        if vtable not in self.vtables:
            self._align(2)
            self.vtables[vtable] = len(self.out)
            self.out += vtable
        self._align(8 if 8 in map(len, cells.values()) else 4, after=4)
        self._point(place, start := len(self.out))
        self.out += _U32.pack(start - self.vtables[vtable]) + body
        for index, (value, kind) in present.items():
            if kind not in _SCALARS:
                self._add(UNION[record["kind"]] if kind == "union" else kind, value, start + offsets[index])
