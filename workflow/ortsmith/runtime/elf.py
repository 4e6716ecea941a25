"""Reading a linked library."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile
from packaging.version import Version


@dataclass(frozen=True)
class Dynamic:
    soname: str
    needs: dict[str, tuple[str, ...]]
    """Each library it loads, with the newest version it imports of each series, such as `GLIBC_2.27`."""


@contextmanager
def _opened(library: Path) -> Iterator[Any]:
    with library.open("rb") as file:
        yield ELFFile(file)


def read_dynamic(library: Path) -> Dynamic:
    with _opened(library) as elf:
        dynamic = elf.get_section_by_name(".dynamic")
        needs: dict[str, tuple[str, ...]] = {tag.needed: () for tag in dynamic.iter_tags("DT_NEEDED")}
        for needed, versions in elf.get_section_by_name(".gnu.version_r").iter_versions():
            split = [version.name.rpartition("_") for version in versions]
            numbered = sorted((series, Version(number)) for series, _, number in split if number[0].isdigit())
            needs[needed.name] = tuple(f"{series}_{number}" for series, number in dict(numbered).items())
        return Dynamic(next(dynamic.iter_tags("DT_SONAME")).soname, needs)


def unversioned_imports(library: Path) -> list[str]:
    """On Linux, the symbols that it needs and that no system library defined at the link."""
    with _opened(library) as elf:
        symbols, versions = (elf.get_section_by_name(name).iter_symbols() for name in (".dynsym", ".gnu.version"))
        return [
            symbol.name
            for symbol, version in zip(symbols, versions, strict=True)
            if symbol["st_shndx"] == "SHN_UNDEF"
            and symbol["st_info"]["bind"] == "STB_GLOBAL"
            and not isinstance(version["ndx"], int)
        ]


def section_sizes(library: Path) -> dict[str, int]:
    with _opened(library) as elf:
        return {
            section.name: section["sh_size"] for section in elf.iter_sections() if section["sh_type"] != "SHT_NOBITS"
        }
