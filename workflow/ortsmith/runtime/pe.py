"""Reading a linked DLL, and making its import library."""

import re
import tempfile
from pathlib import Path

from ortsmith.base import files, processes
from ortsmith.tools.platforms.toolchain import Toolchain


def _names(library: Path, table: str, toolchain: Toolchain) -> list[str]:
    listing = processes.run([toolchain.tool("llvm-readobj"), f"--coff-{table}", library], f"Cannot read {library}")
    return sorted(set(re.findall(r"^  Name: (\S+)$", listing, re.MULTILINE)))


def imported_libraries(library: Path, toolchain: Toolchain) -> list[str]:
    return _names(library, "imports", toolchain)


def exports(library: Path, toolchain: Toolchain) -> list[str]:
    return _names(library, "exports", toolchain)


def write_import_library(library: Path, toolchain: Toolchain) -> None:
    """Beside the DLL, in the format that Microsoft's linker, GNU's and LLVM's all read."""
    with tempfile.TemporaryDirectory(prefix="ortsmith-") as scratch:
        definition = Path(scratch, "exports.def")
        files.write_text(
            definition, "\n".join([f"LIBRARY {library.name}", "EXPORTS", *exports(library, toolchain), ""])
        )
        command = [toolchain.tool("llvm-dlltool"), "-m", "i386:x86-64", "-d", str(definition)]
        processes.run([*command, "-l", library.with_suffix(".lib")], "Cannot make the import library")
