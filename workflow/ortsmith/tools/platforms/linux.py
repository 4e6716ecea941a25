"""Linux with glibc: conda-forge's LLVM, or the user's, against a pinned sysroot."""

import shlex
from collections.abc import Container, Iterable
from dataclasses import dataclass
from pathlib import Path

from ortsmith.base.cache import Cache
from ortsmith.base.keys import key_of
from ortsmith.config.build import BuildSettings
from ortsmith.tools.environments.conda import environment_key
from ortsmith.tools.environments.emulator import Emulator, find_emulator
from ortsmith.tools.platforms import libstdcxx, llvm, sysroot
from ortsmith.tools.platforms.platform import Platform
from ortsmith.tools.platforms.sysroot import Sysroot
from ortsmith.tools.platforms.toolchain import Toolchain

# ONNX Runtime asks the bare compiler for its target, hears the host's, and then links no cpuinfo.
PROCESSOR_SWITCHES = {"x86_64": "X86_64", "aarch64": "ARM64", "armv7l": "ARM"}


class Linux(Platform):
    @property
    def settings(self) -> BuildSettings:
        return self.config.build

    def key(self) -> str:
        compiler = llvm.compiler_key(self.settings)
        return key_of(compiler, sysroot.sysroot_key(self.target, self.settings), environment_key("build-tools"))

    @property
    def environments(self) -> list[str]:
        return llvm.environments(self.settings, *sysroot.environments(self.target))

    def system_libraries(self, cache: Cache) -> list[Path]:
        libraries = sysroot.ensure_sysroot(self.target, self.settings, cache)
        folders = (libraries.programs_root / "lib64", libraries.programs_root / "lib", libraries.gcc_libraries)
        return [path for folder in folders for path in folder.glob("*.so.[0-9]") if path.is_file()]

    def toolchain(self, cache: Cache) -> "LinuxToolchain":
        tools = llvm.ensure_tools(self.settings, cache)
        libraries = sysroot.ensure_sysroot(self.target, self.settings, cache)
        return LinuxToolchain(self.target, *tools, libraries, libstdcxx.streams_source(cache))

    def emulator(self, cache: Cache) -> Emulator | str:
        libraries = sysroot.ensure_sysroot(self.target, self.settings, cache)
        return find_emulator(self.target, cache, libraries.programs_root, [libraries.gcc_libraries])


@dataclass(frozen=True)
class LinuxToolchain(Toolchain):
    sysroot: Sysroot
    streams: Path

    @property
    def _flags(self) -> list[str]:
        # conda's clang otherwise adds a sysroot of its own, unquoted.
        return ["--no-default-config", *(["-march=armv7-a", "-mfpu=neon"] if self.target.machine == "armv7l" else [])]

    @property
    def compiler(self) -> list[str]:
        libraries = [f"--sysroot={self.sysroot.root}", f"--gcc-toolchain={self.sysroot.prefix}"]
        return [self.tool("clang++"), *self._flags, f"--target={self.sysroot.triple}", *libraries]

    @property
    def own_sources(self) -> tuple[Path, ...]:
        return (libstdcxx.OLD_VERSIONS,)

    def link_arguments(self, undefined: Iterable[str], defined: Container[str], folder: Path) -> list[str]:
        return libstdcxx.link_arguments(undefined, defined, self, self.sysroot.gcc_libraries, folder)

    def cmake_defines(self) -> dict[str, str]:
        defines = super().cmake_defines() | {
            "CMAKE_SYSROOT": str(self.sysroot.root),
            "CMAKE_C_COMPILER_EXTERNAL_TOOLCHAIN": str(self.sysroot.prefix),
            "CMAKE_CXX_COMPILER_EXTERNAL_TOOLCHAIN": str(self.sysroot.prefix),
            "CMAKE_AR": self.tool("llvm-ar"),
            "CMAKE_RANLIB": self.tool("llvm-ranlib"),
            "CMAKE_LINKER_TYPE": "LLD",
            # The flag comes first, or CMake would take the quotes off the path.
            "CMAKE_SHARED_LINKER_FLAGS": shlex.join(["-fPIC", str(self.streams)]),
        }
        for language, compiler in (("C", "clang"), ("CXX", "clang++"), ("ASM", "clang")):
            defines[f"CMAKE_{language}_COMPILER"] = self.tool(compiler)
            defines[f"CMAKE_{language}_COMPILER_TARGET"] = self.sysroot.triple
            defines[f"CMAKE_{language}_FLAGS_INIT"] = " ".join(self._flags)
        if not self.target.is_native:
            defines |= {"CMAKE_SYSTEM_NAME": "Linux", "CMAKE_SYSTEM_PROCESSOR": self.target.machine}
            defines[PROCESSOR_SWITCHES[self.target.machine]] = "ON"
        return defines
