"""conda-forge's MinGW-w64 as clang expects to find it, with what ONNX Runtime misses in it."""

from pathlib import Path

from ortsmith.base import files, seals
from ortsmith.base.cache import Cache
from ortsmith.base.keys import key_of, tree_digests
from ortsmith.tools.environments.conda import ensure_environment, environment_key

ENVIRONMENT = "sysroot-mingw"
TRIPLE = "x86_64-w64-mingw32"
FILES = Path(__file__).with_name("files")
# MinGW's are in lower case, which only Windows overlooks.
CAPITALIZED = ("Windows.h", "PathCch.h", "DbgHelp.h", "Shlwapi.h", "Psapi.h")


def sysroot_key() -> str:
    return key_of(environment_key(ENVIRONMENT), tree_digests(FILES), CAPITALIZED)


def ensure_sysroot(cache: Cache) -> Path:
    """Our files are copied, because CMake records their paths and the package may move."""
    prefix = ensure_environment(ENVIRONMENT, cache)

    def fill(root: Path) -> None:
        for name in seals.names_below(FILES):
            files.copy(FILES / name, root / name)
        for name in CAPITALIZED:
            files.write_text(root / "include" / name, f"#include <{name.lower()}>\n")
        (root / "lib").symlink_to(Path("..", prefix.name, "lib"))
        (root / TRIPLE).symlink_to(Path("..", prefix.name, TRIPLE, "sysroot/usr"))

    return seals.ensure_folder(cache.envs / f"mingw-{sysroot_key()}", fill)
