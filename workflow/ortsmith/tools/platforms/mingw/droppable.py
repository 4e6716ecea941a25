"""Copies of MinGW's static libraries from which lld can drop what is unused.

For Windows it drops only COMDAT sections. GCC gives each function a section, but marks only the inline ones so.
"""

import re
import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ortsmith.base import processes

_HEADER = struct.Struct("<HHIIIHH")
_SECTION = struct.Struct("<8sIIIIIIHHI")
_SYMBOL = struct.Struct("<8sIhHBB")
_AMD64, _COMDAT, _STATIC = 0x8664, 0x1000, 3
_UNIQUE, _ASSOCIATIVE = 1, 5
# Not the lists of constructors and callbacks, to which nothing refers.
_DROPPABLE = re.compile(rb"\.(text|rdata|data|bss|xdata|pdata)[$.\0]")


def write_droppable(archive: Path, copy: Path, archiver: str) -> None:
    with tempfile.TemporaryDirectory(prefix="ortsmith-") as scratch:
        names = []
        for number, member in enumerate(_members(archive.read_bytes())):
            names.append(f"{number}.o")
            Path(scratch, names[-1]).write_bytes(with_comdats(member))
        processes.run([archiver, "qcs", copy, *names], f"Cannot copy {archive.name}", Path(scratch))


def _members(archive: bytes) -> Iterator[bytes]:
    start = len(b"!<arch>\n")
    while start < len(archive):
        name, size = archive[start : start + 16].strip(), int(archive[start + 48 : start + 58])
        if name not in (b"/", b"//"):  # the index and the long names
            yield archive[start + 60 : start + 60 + size]
        start += 60 + size + size % 2


def with_comdats(coff: bytes) -> bytes:
    """A COMDAT needs a symbol after its section's own. Those are added at the end, so that no index changes."""
    machine, _, _, table, count, _, _ = _HEADER.unpack_from(coff)
    if machine != _AMD64:
        return coff
    changed, leaders, strings = bytearray(coff), [], table + count * _SYMBOL.size
    for place, number in _section_symbols(coff, table, strings):
        header = _HEADER.size + (number - 1) * _SECTION.size
        name, _, _, size, _, relocations, _, _, _, flags = _SECTION.unpack_from(coff, header)
        if name.startswith(b"/"):
            (name,) = struct.unpack_from("8s", coff, strings + int(name[1:].rstrip(b"\0")))
        if flags & _COMDAT or not size or not _DROPPABLE.match(name):
            continue
        struct.pack_into("<I", changed, header + _SECTION.size - 4, flags | _COMDAT)
        selection = (0, _UNIQUE)
        if name.startswith(b".pdata"):  # an unwind table stays with the code that it points to first
            (first,) = struct.unpack_from("<I", coff, relocations + 4)
            selection = (_SYMBOL.unpack_from(coff, table + first * _SYMBOL.size)[2], _ASSOCIATIVE)
        else:
            leaders.append(_SYMBOL.pack(b"$leader", 0, number, 0, _STATIC, 0))
        struct.pack_into("<HB", changed, place + _SYMBOL.size + 12, *selection)
    struct.pack_into("<I", changed, 12, count + len(leaders))
    return b"".join([changed[:strings], *leaders, changed[strings:]])


def _section_symbols(coff: bytes, place: int, end: int) -> Iterator[tuple[int, int]]:
    """Where each lies, and its section's number. lld takes a local function at a section's start for one too."""
    while place < end:
        _, value, number, _, storage, auxiliaries = _SYMBOL.unpack_from(coff, place)
        if auxiliaries and number > 0 and (value, storage) == (0, _STATIC):
            yield place, number
        place += (1 + auxiliaries) * _SYMBOL.size
