"""Android: the NDK's own compiler, through its CMake toolchain file."""

import platform
import shlex
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ortsmith.base import host, processes
from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import key_of
from ortsmith.config.platforms import AndroidSettings
from ortsmith.tools.environments.conda import ensure_environment, environment_key
from ortsmith.tools.environments.emulator import Emulator, find_emulator
from ortsmith.tools.platforms import libcxx
from ortsmith.tools.platforms.ndk import Ndk, find_ndk
from ortsmith.tools.platforms.platform import Platform
from ortsmith.tools.platforms.toolchain import OLD_PROJECTS, Toolchain, llvm_key

PAGE_BYTES = 16384
ALIGNMENT = f"-Wl,-z,max-page-size={PAGE_BYTES}"
SHARED_LIBCXX = "libc++_shared.so"
NO_EXIT_DESTRUCTORS = (
    # At exit, the logger's mutex is destroyed before a live OrtEnv, which then locks it, and bionic aborts.
    "-fno-c++-static-destructors",
    # That flag alone would leak MLAS's buffer of each thread that ends. Only clang 20 has one that spares them.
    "-Dthread_local=__attribute__((always_destroy))thread_local",
)
PACKED_RELOCATIONS = {
    23: "-Wl,--pack-dyn-relocs=android",
    28: "-Wl,--pack-dyn-relocs=android+relr,--use-android-relr-tags",
}
"""By the first API level whose loader reads them."""
TRIPLES = {
    "arm64-v8a": "aarch64-linux-android",
    "armeabi-v7a": "arm-linux-androideabi",
    "x86_64": "x86_64-linux-android",
    "x86": "i686-linux-android",
}


class Android(Platform):
    has_float8 = False

    @property
    def settings(self) -> AndroidSettings:
        return self.config.android

    @cached_property
    def ndk(self) -> Ndk:
        if host.system() == "linux" and platform.machine() != "x86_64":
            raise OrtsmithError(f"targets: {self.target.name} needs the NDK, which on Linux runs only on x86-64.")
        ndk, api = find_ndk(self.settings.ndk), self.settings.api
        levels = sorted(int(path.name) for path in ndk.libraries(TRIPLES[self.target.abi]).glob("[0-9][0-9]"))
        if api not in levels:
            has = ", ".join(map(str, levels)) or "none"
            raise OrtsmithError(f"android.api: NDK {ndk.revision} has no level {api} for {self.target.abi}, but {has}.")
        return ndk

    def key(self) -> str:
        ndk = self.ndk
        parts = (ndk.folder / "build/cmake", ndk.llvm / "sysroot/usr/include", ndk.libraries(TRIPLES[self.target.abi]))
        return key_of(
            llvm_key(ndk.llvm, *parts),
            ndk.version,
            self.settings.api,
            self.settings.libcxx,
            environment_key("build-tools") if self.environments else self.own_tools_version(),
        )

    @property
    def environments(self) -> list[str]:
        return ["build-tools"] if host.system() == "linux" else []

    @cached_property
    def own_tools(self) -> Path:
        """A Mac's CMake and Ninja. Homebrew and the SDK's CMake package each put both in one folder."""
        folder = host.own_tool("cmake").parent
        if not (folder / "ninja").is_file():
            raise OrtsmithError(f"targets: {self.target.name} needs Ninja beside CMake, in {folder}. Install it there.")
        return folder

    def own_tools_version(self) -> str:
        return processes.run([self.own_tools / "cmake", "--version"], "targets: CMake does not run")

    def system_libraries(self, cache: Cache) -> list[Path]:
        from ortsmith.tools.platforms.bionic import is_for  # slow to import

        stubs = self.ndk.libraries(TRIPLES[self.target.abi]) / str(self.settings.api)
        return [path for path in stubs.glob("*.so") if is_for(path, self.target)]

    def toolchain(self, cache: Cache) -> "AndroidToolchain":
        build_tools = ensure_environment("build-tools", cache) / "bin" if self.environments else self.own_tools
        return AndroidToolchain(self.target, self.ndk.llvm / "bin", build_tools, self.ndk, self.settings)

    def emulator(self, cache: Cache) -> Emulator | str:
        from ortsmith.tools.platforms.bionic import is_for  # slow to import

        if host.system() != "linux":  # qemu runs a single program only on Linux
            return "attach a device or Android's emulator and add it to `devices`"
        bits = "64" if "64" in self.target.abi else ""
        for root in map(Path.resolve, self.settings.system_root):
            if is_for(root / f"system/bin/linker{bits}", self.target):
                return find_emulator(self.target, cache, root, [root / f"system/lib{bits}"])
        return (
            "attach a device or Android's emulator and add it to `devices`, or give `android.system_root` a folder "
            f"whose system/bin/linker{bits} is for {self.target.abi}"
        )


@dataclass(frozen=True)
class AndroidToolchain(Toolchain):
    ndk: Ndk
    settings: AndroidSettings

    @property
    def libraries(self) -> Path:
        return self.ndk.libraries(TRIPLES[self.target.abi])

    @property
    def stubs(self) -> Path:
        """What every device of the API level has."""
        return self.libraries / str(self.settings.api)

    @property
    def compiler(self) -> list[str]:
        triple = TRIPLES[self.target.abi].replace("arm-", "armv7a-")
        return [self.tool("clang++"), f"--target={triple}{self.settings.api}", "-static-libstdc++", ALIGNMENT]

    @property
    def script_flags(self) -> list[str]:
        flags = ["--android", "--android_abi", self.target.abi, "--android_api", str(self.settings.api)]
        # build.py insists on an SDK, which only its tests and its Gradle step read.
        flags += ["--android_ndk_path", str(self.ndk.folder), "--android_sdk_path", str(self.ndk.folder)]
        return [*flags, *(["--android_cpp_shared"] if self.settings.libcxx == "shared" else [])]

    @property
    def compile_flags(self) -> tuple[str, ...]:
        return ("-g0",)  # the toolchain file asks for debug information, which would slow every link

    @property
    def companions(self) -> tuple[Path, ...]:
        return (self.libraries / SHARED_LIBCXX,) if self.settings.libcxx == "shared" else ()

    def link_arguments(self, undefined: Iterable[str], defined: Container[str], folder: Path) -> list[str]:
        packing = [flag for api, flag in PACKED_RELOCATIONS.items() if api <= self.settings.api][-1:]
        if self.settings.libcxx == "shared":
            return packing
        return [*packing, *libcxx.link_arguments(undefined, self, self.libraries / "libc++_static.a")]

    def check(self, libraries: Sequence[Path]) -> None:
        from ortsmith.tools.platforms.bionic import load_problems  # slow to import

        if problems := load_problems(libraries, self.stubs, self.target, PAGE_BYTES):
            raise OrtsmithError("\n".join([f"{self.target.name}: these libraries must not be shipped:", *problems]))

    def cmake_defines(self) -> dict[str, str]:
        defines = super().cmake_defines() | ({} if host.system() == "linux" else OLD_PROJECTS)
        # The NDK appends its own.
        return defines | {
            "CMAKE_CXX_FLAGS_INIT": shlex.join(NO_EXIT_DESTRUCTORS),
            "CMAKE_SHARED_LINKER_FLAGS_INIT": ALIGNMENT,
        }

    def version(self) -> str:
        return f"NDK {self.ndk.revision}, {super().version()}"
