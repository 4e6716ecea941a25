"""Windows: Visual Studio 2022."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ortsmith.base import host, processes
from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.host import own_tool
from ortsmith.base.keys import key_of
from ortsmith.tools.platforms.platform import Platform
from ortsmith.tools.platforms.toolchain import VendorToolchain

COMPONENTS = {
    "x86_64": "Microsoft.VisualStudio.Component.VC.Tools.x86.x64",
    "aarch64": "Microsoft.VisualStudio.Component.VC.Tools.ARM64",
}


class Windows(Platform):
    has_fast_engine = False
    has_runner = False  # it is a POSIX program

    @cached_property
    def studio(self) -> str:
        if self.target.machine == "x86_64" != host.machine():
            raise OrtsmithError(f"targets: build.py makes {self.target.name} only on an x86-64 machine.")
        component = COMPONENTS[self.target.machine]
        missing = f"targets: {self.target.name} needs Visual Studio 2022, or its Build Tools, with {component}"
        finder = Path(os.environ.get("PROGRAMFILES(X86)", ""), "Microsoft Visual Studio/Installer/vswhere.exe")
        query = ["-latest", "-products", "*", "-version", "[17,18)", "-requires", component]
        if version := processes.run([finder, *query, "-property", "installationVersion"], missing).strip():
            return f"Visual Studio {version}"
        raise OrtsmithError(f"{missing}. Add it in the Visual Studio Installer.")

    def key(self) -> str:
        return key_of(self.studio)

    def toolchain(self, cache: Cache) -> "WindowsToolchain":
        tools = own_tool("cmake").parent
        return WindowsToolchain(self.target, tools, tools, self.studio)

    def emulator(self, cache: Cache) -> str:
        return "ortsmith has no runner for Windows, so test the library in your application"


@dataclass(frozen=True)
class WindowsToolchain(VendorToolchain):
    @property
    def compiler(self) -> list[str]:
        return []

    @property
    def generator(self) -> str:
        return "Visual Studio 17 2022"

    @property
    def script_flags(self) -> list[str]:
        return ["--enable_lto", *(["--arm64"] if self.target.machine == "aarch64" else [])]

    def products(self, build: Path) -> list[Path]:
        library = build / build.name / self.target.library
        return [library, library.with_suffix(".lib")]

    def prepare(self, library: Path) -> None:
        """A DLL holds no symbols."""
