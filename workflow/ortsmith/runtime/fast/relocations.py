"""Packing a Linux library's relative relocations, which take 24 bytes each as they are, and about a bit when packed."""

from pathlib import Path

from ortsmith.base import processes, seals
from ortsmith.base.keys import key_of
from ortsmith.runtime.request import BuildRequest

UNPACKER = Path(__file__).with_name("relocate.c")


def link_flags(request: BuildRequest, folder: Path) -> list[str]:
    """For the shared library's link alone. Android's loader unpacks them itself."""
    if request.planned.target.system != "linux":
        return []

    def compile_unpacker(empty: Path) -> None:
        command = [*request.toolchain.compiler, "-xc", "-Oz", "-fPIC", "-c", str(UNPACKER), "-o", str(empty / name)]
        processes.run(command, "Cannot compile the relocator", env=request.environment)

    name = "crtrelocate.o"  # like the C library's start files, it stays out of a static archive
    return [
        str(seals.ensure_folder(folder / f"relocate-{key_of(UNPACKER.read_text())}", compile_unpacker) / name),
        "-Wl,--pack-dyn-relocs=relr,--use-android-relr-tags",
        "-Wl,--defsym=ortsmith_packed_start=ADDR(.relr.dyn)",
        "-Wl,--defsym=ortsmith_packed_end=ADDR(.relr.dyn)+SIZEOF(.relr.dyn)",
    ]
