"""Rewrites an `.ort` file so that its bytes follow from its content alone.

ONNX Runtime lays the file's parts out in the order of hash tables whose seeds differ from process to process. This
writes the same FlatBuffers tables in the order of the schema, then each distinct string, then the arrays. Python's
own builder would hold a second copy of the weights, and is several times slower.
"""

import logging
import mmap
import struct
from pathlib import Path
from typing import BinaryIO

from ortsmith.base import files

# The fields of each table of `ort.fbs`, in order. A number is a scalar of that many bytes, and `[...]` a vector.
TABLES = {
    "InferenceSession": "text Model - Resolver",
    "Model": "8 [OperatorSetId] text text text 8 text Graph text [Property]",
    "OperatorSetId": "text 8",
    "Property": "text text",
    "Graph": "[Tensor] [ValueInfo] [Node] 4 [NodeEdge] [text] [text] [SparseTensor] Optimizations",
    "Tensor": "text text [8] 4 [1] [text] 8",
    "SparseTensor": "Tensor Tensor [8]",
    "ValueInfo": "text text TypeInfo",
    "TypeInfo": "text 1 union",
    "TensorType": "4 Shape",
    "SequenceType": "TypeInfo",
    "MapType": "4 TypeInfo",
    "Shape": "[Dimension]",
    "Dimension": "DimensionValue text",
    "DimensionValue": "1 8 text",
    "Node": "text text text 4 4 text 4 text [text] [text] [Attribute] [4] [text]",
    "Attribute": "text text 4 4 8 text Tensor Graph [4] [8] [text] [Tensor] [Graph]",
    "NodeEdge": "4 [12] [12]",
    "Optimizations": "[OptimizerRecords]",
    "OptimizerRecords": "text [OptimizationRecord]",
    "OptimizationRecord": "text NodeIndices - [text]",
    "NodeIndices": "[4] 4 4 1 1 4 4",
    "Resolver": "[OperatorTypes]",
    "OperatorTypes": "text [TypeArguments]",
    "TypeArguments": "text [Argument]",
    "Argument": "1 4",
}
UNION = {1: "TensorType", 2: "SequenceType", 3: "MapType"}
FROM_HASH_TABLES = ("OperatorSetId", "Property", "ValueInfo", "Attribute")
"""Their vectors have no order of their own, so they are sorted by their first field."""
LARGE_ARRAY, LARGE_ALIGNMENT = 128, 64
CHUNK = 2**24

_FIELDS = {name: fields.split() for name, fields in TABLES.items()}
_U32 = struct.Struct("<I")

log = logging.getLogger(__name__)


class _UnknownField(Exception):
    pass


def make_reproducible(path: Path) -> None:
    try:
        with (
            files.atomic_path(path) as scratch,
            path.open("rb") as source,
            scratch.open("wb") as destination,
            mmap.mmap(source.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            _Writer(data).write(source, destination)
    except _UnknownField as table:
        log.warning("This ONNX Runtime's `.ort` files have new fields in %s, so their bytes vary between runs.", table)


class _Writer:
    def __init__(self, data: mmap.mmap) -> None:
        self.data = data
        self.out = bytearray(data[:8])
        self.vtables: dict[bytes, int] = {}
        self.strings: dict[bytes, list[int]] = {}
        """The places in `out` that refer to each."""
        self.arrays: list[tuple[int, int, int]] = []
        """Each large one's place in `out`, and its start and size in `data`."""

    def write(self, source: BinaryIO, destination: BinaryIO) -> None:
        self._copy("InferenceSession", self._follow(0), 0)
        for text, places in self.strings.items():
            self._align(4)
            for place in places:
                self._point(place, len(self.out))
            self.out += _U32.pack(len(text)) + text + b"\0"
        end, starts = len(self.out), []
        for place, _, size in self.arrays:
            starts.append(end + -(end + 4) % LARGE_ALIGNMENT)
            self._point(place, starts[-1])
            end = starts[-1] + size
        destination.write(self.out)
        for start, (_, at, size) in zip(starts, self.arrays, strict=True):
            destination.write(bytes(start - destination.tell()))
            source.seek(at)
            for done in range(0, size, CHUNK):
                destination.write(source.read(min(CHUNK, size - done)))

    def _number(self, at: int) -> int:
        return int(_U32.unpack_from(self.data, at)[0])

    def _follow(self, at: int) -> int:
        return at + self._number(at)

    def _text(self, at: int) -> bytes:
        return self.data[at + 4 : at + 4 + self._number(at)]

    def _slots(self, table: int) -> tuple[int, ...]:
        vtable = table - struct.unpack_from("<i", self.data, table)[0]
        return struct.unpack_from(f"<{struct.unpack_from('<H', self.data, vtable)[0] // 2 - 2}H", self.data, vtable + 4)

    def _name(self, table: int) -> bytes:
        first = next(iter(self._slots(table)), 0)
        return self._text(self._follow(table + first)) if first else b""

    def _align(self, size: int, after: int = 0) -> None:
        self.out += bytes(-(len(self.out) + after) % size)

    def _point(self, place: int, at: int) -> None:
        _U32.pack_into(self.out, place, at - place)

    def _copy(self, kind: str, at: int, place: int) -> None:
        if kind == "text":
            self.strings.setdefault(self._text(at), []).append(place)
        elif kind[0] != "[":
            self._table(kind, at, place)
        elif kind[1].isdigit():
            self._array(int(kind[1:-1]), at, place)
        else:
            self._vector(kind[1:-1], at, place)

    def _array(self, item_size: int, at: int, place: int) -> None:
        size = 4 + self._number(at) * item_size
        if size >= LARGE_ARRAY and item_size == 1:
            self.arrays.append((place, at, size))
        else:
            self._align(4 if item_size % 8 else 8, after=4)
            self._point(place, len(self.out))
            self.out += self.data[at : at + size]

    def _vector(self, kind: str, at: int, place: int) -> None:
        items = [self._follow(at + 4 + 4 * index) for index in range(self._number(at))]
        if kind in FROM_HASH_TABLES:
            items.sort(key=self._name)
        self._align(4)
        self._point(place, start := len(self.out))
        self.out += _U32.pack(len(items)) + bytes(4 * len(items))
        for index, item in enumerate(items):
            self._copy(kind, item, start + 4 + 4 * index)

    def _table(self, name: str, at: int, place: int) -> None:
        kinds, slots = _FIELDS[name], self._slots(at)
        present = [(index, kinds[index] if index < len(kinds) else "-") for index, slot in enumerate(slots) if slot]
        sizes = {index: int(kind) if kind.isdigit() else 4 for index, kind in present}
        offsets, body = [0] * (max(sizes, default=-1) + 1), bytearray()
        for index in sorted(sizes, key=lambda index: -sizes[index]):
            offsets[index] = 4 + len(body)
            body += self.data[at + slots[index] : at + slots[index] + sizes[index]]
        vtable = struct.pack(f"<{len(offsets) + 2}H", 4 + 2 * len(offsets), 4 + len(body), *offsets)
        if vtable not in self.vtables:
            self._align(2)
            self.vtables[vtable] = len(self.out)
            self.out += vtable
        self._align(8 if 8 in sizes.values() else 4, after=4)
        self._point(place, start := len(self.out))
        self.out += _U32.pack(start - self.vtables[vtable]) + body
        for index, kind in present:
            if kind == "union":
                kind = UNION.get(self.data[at + slots[index - 1]], "-")
            if kind == "-":
                raise _UnknownField(name)
            if not kind.isdigit():
                self._copy(kind, self._follow(at + slots[index]), start + offsets[index])
