"""The compiler, linker and system libraries of one target."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ortsmith import processes
from ortsmith.environments.conda import ensure_environment, environment_key
from ortsmith.environments.sysroot import Sysroot, ensure_sysroot
from ortsmith.keys import file_digest, key_of
from ortsmith.locations import Cache
from ortsmith.targets import Target

# Each of these would change a build without changing its key.
_IGNORED_VARIABLES = re.compile(
    r"CC|CXX|ASM|(C|CXX|CPP|ASM|LD)FLAGS|CPATH|C(PLUS)?_INCLUDE_PATH|LIBRARY_PATH|LD_RUN_PATH|CCC_\w+|CMAKE_\w+"
)


def toolchain_key(target: Target, own: Path | None) -> str:
    compiler = file_digest(own / "bin" / "clang") if own else environment_key("toolchain")
    return key_of(compiler, environment_key(target.sysroot), environment_key("build-tools"))


@dataclass(frozen=True)
class Toolchain:
    target: Target
    llvm: Path
    build_tools: Path
    sysroot: Sysroot

    @classmethod
    def install(cls, target: Target, own: Path | None, cache: Cache) -> "Toolchain":
        llvm = own.resolve() if own else ensure_environment("toolchain", cache)
        build_tools = ensure_environment("build-tools", cache)
        return cls(target, llvm / "bin", build_tools / "bin", ensure_sysroot(target, cache))

    def tool(self, name: str) -> str:
        return str(self.llvm / name)

    @property
    def compiler(self) -> list[str]:
        """For programs of our own."""
        libraries = [f"--sysroot={self.sysroot.root}", f"--gcc-toolchain={self.sysroot.prefix}"]
        return [self.tool("clang++"), "--no-default-config", f"--target={self.sysroot.triple}", *libraries]

    def version(self) -> str:
        banner = processes.run([self.tool("clang"), "--version"], "The compiler does not run")
        return banner.splitlines()[0].split(" (")[0]

    def cmake_defines(self) -> dict[str, str]:
        defines = {
            "CMAKE_SYSROOT": str(self.sysroot.root),
            "CMAKE_C_COMPILER_EXTERNAL_TOOLCHAIN": str(self.sysroot.prefix),
            "CMAKE_CXX_COMPILER_EXTERNAL_TOOLCHAIN": str(self.sysroot.prefix),
            "CMAKE_MAKE_PROGRAM": str(self.build_tools / "ninja"),
            "CMAKE_AR": self.tool("llvm-ar"),
            "CMAKE_RANLIB": self.tool("llvm-ranlib"),
            "CMAKE_LINKER_TYPE": "LLD",
        }
        for language, compiler in (("C", "clang"), ("CXX", "clang++"), ("ASM", "clang")):
            defines[f"CMAKE_{language}_COMPILER"] = self.tool(compiler)
            defines[f"CMAKE_{language}_COMPILER_TARGET"] = self.sysroot.triple
            # conda's clang otherwise adds a sysroot of its own, unquoted.
            defines[f"CMAKE_{language}_FLAGS_INIT"] = "--no-default-config"
        if not self.target.is_native:
            defines |= {"CMAKE_SYSTEM_NAME": "Linux", "CMAKE_SYSTEM_PROCESSOR": self.target.machine}
            # ONNX Runtime asks the bare compiler for its target, hears the host's, and then links no cpuinfo.
            defines["ARM64" if self.target.family == "arm" else "X86_64"] = "ON"
        return defines

    def environment(self) -> dict[str, str]:
        kept = {name: value for name, value in os.environ.items() if not _IGNORED_VARIABLES.fullmatch(name)}
        return kept | {"PATH": os.pathsep.join([str(self.llvm), str(self.build_tools), os.defpath])}
