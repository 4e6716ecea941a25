"""Finding a model's external data. Planning does, so this walks protobuf's wire format and reads no weights."""

import mmap
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# The fields of `onnx.proto` that can lead to a tensor, by number.
FIELDS = {
    "model": {7: "graph", 25: "function"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {13: "entry"},
}
KEY, VALUE, LOCATION = 1, 2, b"location"
VARINT, BYTES, FIXED_SIZES = 0, 2, {1: 8, 5: 4}


def external_files(model: Path) -> list[str]:
    """The files that a model's tensors are stored in, relative to its folder. Conversion names any damage."""
    names = set()
    with (
        suppress(IndexError, KeyError, ValueError),
        model.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        pending = [("model", 0, len(data))]
        while pending:
            kind, start, end = pending.pop()
            if kind == "entry":
                entry = {number: data[first:last] for number, first, last in _fields(data, start, end)}
                if entry.get(KEY) == LOCATION:
                    names.add(entry[VALUE].decode(errors="replace"))
            elif kind == "tensor" or data.find(LOCATION, start, end) >= 0:
                for number, first, last in _fields(data, start, end):
                    if number in FIELDS[kind]:
                        pending.append((FIELDS[kind][number], first, last))
    return sorted(names)


def _fields(data: mmap.mmap, at: int, end: int) -> Iterator[tuple[int, int, int]]:
    """The number, start and end of each that has a length."""
    while at < end:
        tag, at = _varint(data, at)
        if not tag >> 3:
            return  # zeros, as a download that broke off leaves them
        if tag & 7 in (VARINT, BYTES):
            value, at = _varint(data, at)
            if tag & 7 == BYTES:
                yield tag >> 3, at, (at := at + value)
        else:
            at += FIXED_SIZES[tag & 7]


def _varint(data: mmap.mmap, at: int) -> tuple[int, int]:
    value = 0
    for size in range(10):
        value |= (data[at + size] & 0x7F) << 7 * size
        if data[at + size] < 0x80:
            return value, at + size + 1
    raise ValueError("a number is too long")
