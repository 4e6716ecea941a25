"""Lines of some releases that clang cannot compile. They are replaced in the fetched copy, so for both engines."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Repair:
    file: str
    before: str
    after: str


REPAIRS = (
    # 1.23 and 1.24 call the builtin with GCC's arguments. The intrinsic is the same in both compilers.
    Repair("onnxruntime/core/common/spin_pause.cc", "__builtin_ia32_tpause(0x0, __rdtsc()", "_tpause(0x0, __rdtsc()"),
)


def repair_tree(root: Path) -> dict[str, str]:
    """Returns the files changed, for the source's record."""
    changed = {}
    for repair in REPAIRS:
        path, before = root / repair.file, repair.before.encode()
        if path.is_file() and before in (text := path.read_bytes()):
            path.write_bytes(text.replace(before, repair.after.encode()))
            changed[repair.file] = "repaired for clang"
    return changed
