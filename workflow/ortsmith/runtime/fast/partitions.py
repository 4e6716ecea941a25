"""When code cannot be generated in parallel.

A template's static member is initialized by a constructor that is tied to it. LLVM drops that constructor if the
member and the list of constructors fall into different partitions, and the member stays zero. `Ort::Global::api_`,
behind all of the C++ API, is such a member.
"""

from pathlib import Path

from ortsmith.base import processes
from ortsmith.runtime.fast.symbols import Reach
from ortsmith.tools.platforms.toolchain import Toolchain

SINGLE = "-Wl,--lto-partitions=1"
SINGLE_BY_BINARY = {"elf": SINGLE, "pe": "-Wl,--Xlink=-opt:lldltopartitions=1"}
_GUARD, _GUARD_OF_LOCAL = "_ZGV", "_ZGVZ"


def needs_single(library: Path, found: Reach, toolchain: Toolchain) -> bool:
    """Whether the link kept such a member. Most builds never read one."""
    guards = [name for name in found.owners if name.startswith(_GUARD) and not name.startswith(_GUARD_OF_LOCAL)]
    members = tuple(f"_Z{name.removeprefix(_GUARD)}" for name in guards)
    command = [toolchain.tool("llvm-nm"), "--defined-only", "--just-symbol-name", str(library)]
    return any(name.startswith(members) for name in processes.run(command, "Cannot list the symbols").splitlines())
