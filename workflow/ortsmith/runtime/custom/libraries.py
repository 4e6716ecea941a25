"""Compiles or copies a custom operator library for one target, and checks that the target can load it."""

import tempfile
from pathlib import Path
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from ortsmith.base import files, processes
from ortsmith.base.errors import OrtsmithError
from ortsmith.config.targets import Target
from ortsmith.plan.plan import Plan
from ortsmith.runtime.custom.identity import LANGUAGES, prebuilt_file, source_files
from ortsmith.runtime.custom.imports import check_imports
from ortsmith.tools.platforms.registry import platform_of
from ortsmith.tools.sources.prepare import ensure_sources
from ortsmith.tools.sources.tree import API

ENTRY = "RegisterCustomOps"
# With its own C++ library, hidden, it runs wherever the runtime does.
LINK = ("-shared", "-s", "-fuse-ld=lld", "-static-libstdc++", "-Wl,--exclude-libs=ALL,--gc-sections,--no-undefined")


def make_library(name: str, target: Target, plan: Plan, destination: Path) -> None:
    library, where = plan.config.custom_operators[name], f"custom_operators.{name}"
    if library.source:
        _compile(library.source, target, plan, destination, where)
        _check(destination, target, f"{where}: {library.source}")
    else:
        path = prebuilt_file(library, target, where)
        _check(path, target, f"{where}: {path}")
        check_imports(path, platform_of(target, plan.config), plan.cache, f"{where}: {path}")
        files.copy(path, destination)


def _compile(source: Path, target: Target, plan: Plan, destination: Path, where: str) -> None:
    toolchain = platform_of(target, plan.config).toolchain(plan.cache)
    flags = ["-O2", "-DNDEBUG", "-fPIC", "-I.", f"-I{ensure_sources(plan).root / API}"]
    failure = f"{where}: cannot build {source} for {target.name}"
    if not source.is_dir():
        failure += " (headers of your own need `source` to name their folder)"
    # Working on a copy keeps out every file that the key does not cover.
    with tempfile.TemporaryDirectory() as scratch, files.atomic_path(destination.resolve()) as library:

        def run(*arguments: str | Path) -> None:
            processes.run([*toolchain.compiler, *arguments], failure, cwd=Path(scratch), env=toolchain.environment())

        copied = source_files(source, where)
        for name, path in copied.items():
            files.copy(path, Path(scratch, name))
        sources = {f"./{name}": LANGUAGES[path.suffix] for name, path in copied.items() if path.suffix in LANGUAGES}
        for name, language in sources.items():
            standard = "-std=c++17" if language == "c++" else "-std=gnu17"
            run(*flags, standard, "-x", language, "-c", name, "-o", f"{name}.o")
        run(*(f"{name}.o" for name in sources), *LINK, f"-Wl,-soname,{destination.name}", "-o", library)


def _check(path: Path, target: Target, start: str) -> None:
    with path.open("rb") as file:
        try:
            elf = ELFFile(file)
            machine, kind = elf["e_machine"], elf["e_type"]
            tables: list[Any] = list(elf.iter_sections("SHT_DYNSYM"))
            entries = [symbol for table in tables for symbol in table.iter_symbols() if symbol.name == ENTRY]
        except ELFError as error:
            raise OrtsmithError(f"{start} is not a whole shared library for Linux or Android.") from error
    if machine != target.elf_machine:
        raise OrtsmithError(f"{start} is built for {str(machine).removeprefix('EM_').lower()}, not for {target.name}.")
    if kind != "ET_DYN" or all(symbol["st_shndx"] == "SHN_UNDEF" for symbol in entries):
        raise OrtsmithError(f'{start} does not export `{ENTRY}`. Define it, and in C++ as `extern "C"`.')
