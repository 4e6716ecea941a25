"""What Windows and Apple's systems share: only the vendor's tools, on the vendor's system, build for them."""

import os
import shutil
from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path

from ortsmith.errors import OrtsmithError
from ortsmith.platforms.toolchain import Toolchain

REMEDIES = {
    "cmake": "Install CMake 3.28 or newer",
    "patch": "Git for Windows has one in usr\\bin: add that folder to the end of PATH",
}


def own_tool(name: str) -> Path:
    """The machine's own copy of a tool that Linux hosts take from conda-forge."""
    if found := shutil.which(name):
        return Path(found).absolute()
    raise OrtsmithError(f"targets: building on this system needs `{name}`, which is not on PATH. {REMEDIES[name]}.")


@dataclass(frozen=True)
class VendorToolchain(Toolchain):
    """It has no LLVM of ours, so only ONNX Runtime's `build.py` builds with it."""

    name: str
    """With its version."""

    @property
    def variables(self) -> dict[str, str]:
        return {"PATH": os.environ.get("PATH", os.defpath)}

    def cmake_defines(self) -> dict[str, str]:
        # CMake 4 refuses the older minimum versions that ONNX Runtime's dependencies state.
        return {"CMAKE_POLICY_VERSION_MINIMUM": "3.5"}

    def version(self) -> str:
        return self.name

    @abstractmethod
    def prepare(self, library: Path) -> None:
        """Turns the linker's output into what is shipped, in place."""
