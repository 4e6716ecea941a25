"""Whether Android's loader, and its app store, would accept a set of libraries."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from ortsmith.config.targets import Target


@dataclass(frozen=True)
class Library:
    machine: str
    alignment: int
    needed: tuple[str, ...]
    imports: frozenset[tuple[str, str | None]]
    """Each symbol that it cannot load without, and the version that it asks for."""
    exports: frozenset[tuple[str, str | None]]
    """Each symbol with its version, and also with none."""

    @classmethod
    def read(cls, path: Path) -> Self:
        with path.open("rb") as file:
            elf: Any = ELFFile(file)
            symbols = list(zip(elf.get_section_by_name(".dynsym").iter_symbols(), _versions(elf), strict=False))
            undefined = [(symbol, version) for symbol, version in symbols if symbol["st_shndx"] == "SHN_UNDEF"]
            defined = [(symbol, version) for symbol, version in symbols if symbol["st_shndx"] != "SHN_UNDEF"]
            return cls(
                machine=elf["e_machine"],
                alignment=min(segment["p_align"] for segment in elf.iter_segments("PT_LOAD")),
                needed=tuple(tag.needed for tag in elf.get_section_by_name(".dynamic").iter_tags("DT_NEEDED")),
                imports=frozenset(
                    (s.name, version) for s, version in undefined if s["st_info"]["bind"] == "STB_GLOBAL"
                ),
                exports=frozenset((s.name, each) for s, version in defined for each in (version, None)),
            )


def _versions(elf: Any) -> list[str | None]:
    """Of each dynamic symbol."""
    names: dict[int, str] = {}
    if definitions := elf.get_section_by_name(".gnu.version_d"):
        names |= {version["vd_ndx"]: next(its).name for version, its in definitions.iter_versions()}
    if needs := elf.get_section_by_name(".gnu.version_r"):
        names |= {version["vna_other"]: version.name for _, its in needs.iter_versions() for version in its}
    if not (table := elf.get_section_by_name(".gnu.version")):
        return [None] * int(elf.get_section_by_name(".dynsym").num_symbols())
    numbers = (entry["ndx"] for entry in table.iter_symbols())  # text for an unversioned symbol
    return [names.get(number & 0x7FFF) if isinstance(number, int) else None for number in numbers]


def is_for(program: Path, target: Target) -> bool:
    try:
        with program.open("rb") as file:
            return bool(ELFFile(file)["e_machine"] == target.elf_machine)
    except (OSError, ELFError):
        return False


def load_problems(paths: Sequence[Path], stubs: Path, target: Target, page_bytes: int) -> list[str]:
    """`stubs` is the NDK's folder for the oldest API level."""
    packaged = {path.name: Library.read(path) for path in paths}
    # libc++.so there is a linker script, and no device has it for applications.
    system = {name for each in packaged.values() for name in each.needed if name not in (*packaged, "libc++.so")}
    known = {name: Library.read(stubs / name) for name in system if (stubs / name).is_file()} | packaged

    def problems_of(library: Library) -> Iterator[str]:
        if library.machine != target.elf_machine:
            yield f"is for {library.machine}, not {target.abi}"
        if "64" in target.abi and library.alignment < page_bytes:  # 32-bit devices have no larger pages
            yield f"is aligned to {library.alignment // 1024} KB, not {page_bytes // 1024}: use NDK 27 or later"
        for name in library.needed:
            if name not in known:
                yield f"needs {name}, which is neither packaged nor in API level {stubs.name}"
        available = {export for name in library.needed if name in known for export in known[name].exports}
        for name, version in sorted(library.imports - available, key=str):
            yield f"imports {name}{f'@{version}' if version else ''}, which none of its libraries has"

    return [f"{name} {problem}" for name, library in packaged.items() for problem in problems_of(library)]
