"""The compiler, linker and system libraries of one target."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import ClassVar

from ortsmith.base import processes, seals
from ortsmith.base.cache import Cache
from ortsmith.config.targets import Target

LLVM_PROGRAMS = (
    *("clang", "clang++", "ld.lld", "llvm-ar", "llvm-ranlib", "llvm-nm", "llvm-dis", "llvm-cxxfilt", "llvm-objcopy"),
)
LLVM_PARTS = (
    "bin/*.cfg",
    "bin/clang-[0-9]*",
    "lib*/libLLVM*.so*",
    "lib*/libclang-cpp.so*",
    "lib*/liblld*.so*",
    "lib*/clang",
)
OLD_PROJECTS = {"CMAKE_POLICY_VERSION_MINIMUM": "3.5"}
"""For a CMake that is not ours: version 4 refuses the older minimums that ONNX Runtime's dependencies state."""
# Each of these would change a build without changing its key.
_IGNORED_VARIABLES = re.compile(
    r"CC|CXX|ASM|(C|CXX|CPP|ASM|LD)FLAGS|CPATH|C(PLUS)?_INCLUDE_PATH|LIBRARY_PATH|LD_RUN_PATH|CCC_\w+|CMAKE_\w+"
    r"|EM(CC|SDK)?_\w+"
)


@dataclass(frozen=True)
class Toolchain(ABC):
    target: Target
    llvm: Path
    build_tools: Path

    cmake_target: ClassVar[str] = "onnxruntime"

    @property
    @abstractmethod
    def compiler(self) -> list[str]:
        """The C++ compiler, for programs of our own. Empty if they do not run on the target."""

    @property
    def generator(self) -> str:
        return "Ninja"

    @property
    def script_flags(self) -> list[str]:
        """What selects the target in ONNX Runtime's `build.py`."""
        return []

    @property
    def compile_flags(self) -> tuple[str, ...]:
        """What the fast engine adds for this system."""
        return ()

    @property
    def program_flags(self) -> tuple[str, ...]:
        """For linking a program of our own."""
        return ("-ldl", "-pthread")

    @property
    def system_symbols(self) -> Container[str]:
        """The system's functions whose names look like ONNX Runtime's own, so that no source is searched for them."""
        return ()

    def understood(self, words: Iterable[str]) -> list[str]:
        """A command from ONNX Runtime's CMake files, as this compiler takes it."""
        return list(words)

    @property
    def own_sources(self) -> tuple[Path, ...]:
        """Sources of ours that the fast engine links in."""
        return ()

    @property
    def companions(self) -> tuple[Path, ...]:
        """Libraries that the system lacks, so must be shipped beside ours."""
        return ()

    @property
    def variables(self) -> dict[str, str]:
        """What its tools need in their environment."""
        return {"PATH": os.pathsep.join([str(self.llvm), str(self.build_tools), os.defpath])}

    def products(self, build: Path) -> list[Path]:
        """What to take from `build.py`'s folder for one configuration. The library comes first."""
        library = build / self.target.library
        return list(dict.fromkeys([library, self.link_output(library)]))

    def link_output(self, library: Path) -> Path:
        """What the linker must be told to write for `library` to appear."""
        return library

    def link_arguments(self, undefined: Iterable[str], defined: Container[str], folder: Path) -> list[str]:
        """What the fast engine links besides its objects, given their symbols. `folder` keeps work files."""
        return []

    def check(self, libraries: Sequence[Path]) -> None:  # noqa: B027
        """Refuses finished libraries that, shipped together, would not load on the target."""

    def cmake_defines(self) -> dict[str, str]:
        return {"CMAKE_MAKE_PROGRAM": str(self.build_tools / "ninja")}

    def tool(self, name: str) -> str:
        return str(self.llvm / name)

    def version(self) -> str:
        banner = processes.run([self.tool("clang"), "--version"], "The compiler does not run")
        return re.sub(r"^.*?(clang version \S+).*", r"\1", banner, flags=re.DOTALL)

    def environment(self) -> dict[str, str]:
        kept = {name: value for name, value in os.environ.items() if not _IGNORED_VARIABLES.fullmatch(name)}
        return kept | self.variables


@cache
def llvm_key(prefix: Path, *others: Path) -> str:
    """Of an LLVM that is the user's own: its programs, the libraries that they load, and the compiler's own files."""
    programs = [path for name in LLVM_PROGRAMS if (path := prefix / "bin" / name).exists()]
    # A link in `bin/` may lead to an installation elsewhere, as Debian's do.
    prefixes = sorted({prefix.resolve(), *(program.resolve().parents[1] for program in programs)})
    parts = [path for each in prefixes for pattern in LLVM_PARTS for path in sorted(each.glob(pattern))]
    return seals.installation_key(prefix, [*programs, *parts, *others], Cache.of_user().memos)


@dataclass(frozen=True)
class VendorToolchain(Toolchain):
    """Microsoft's or Apple's. It has no LLVM of ours, so only ONNX Runtime's `build.py` builds with it."""

    name: str
    """With its version."""

    @property
    def variables(self) -> dict[str, str]:
        return {"PATH": os.environ.get("PATH", os.defpath)}

    def cmake_defines(self) -> dict[str, str]:
        return dict(OLD_PROJECTS)

    def version(self) -> str:
        return self.name

    @abstractmethod
    def prepare(self, library: Path) -> None:
        """Turns the linker's output into what is shipped, in place."""
