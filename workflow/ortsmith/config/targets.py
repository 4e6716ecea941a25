"""What a runtime can be built for. `tools/platforms/` has how."""

import platform
from typing import Literal, NamedTuple

from ortsmith.base import host
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.records import Record

Family = Literal["x86", "arm", "wasm"]
Binary = Literal["elf", "pe", "wasm", "vendor"]
ELF_LIBRARY = "libonnxruntime.so"
ELF_MACHINES = {"x86_64": "EM_X86_64", "aarch64": "EM_AARCH64", "armv7l": "EM_ARM", "i686": "EM_386"}
HOST_NAMES = {"linux": "Linux", "windows": "Windows", "macos": "macOS"}
HOSTS = ("linux-x86_64", "linux-aarch64")
MINGW = "windows-x86_64"
"""A Linux host builds it too, with its own tools."""


class System(NamedTuple):
    library: str
    binary: Binary
    hosts: tuple[str, ...]
    """The systems that build for it."""


SYSTEMS = {
    "linux": System(ELF_LIBRARY, "elf", ("linux",)),
    "android": System(ELF_LIBRARY, "elf", ("linux", "macos")),
    "wasm": System("ort-wasm-simd-threaded.wasm", "wasm", ("linux",)),
    "windows": System("onnxruntime.dll", "vendor", ("windows",)),
    "macos": System("libonnxruntime.dylib", "vendor", ("macos",)),
    "ios": System("onnxruntime.framework/onnxruntime", "vendor", ("macos",)),
}


class Target(Record):
    name: str
    system: str
    machine: str
    """As `uname -m` prints it."""
    family: Family
    """Targets of one family share their `.ort` files."""

    @property
    def abi(self) -> str:
        """The name without the system, such as `arm64-v8a`."""
        return self.name.partition("-")[2]

    @property
    def library(self) -> str:
        return SYSTEMS[self.system].library

    @property
    def binary(self) -> Binary:
        return "pe" if self.name == MINGW and host.system() == "linux" else SYSTEMS[self.system].binary

    @property
    def is_elf(self) -> bool:
        return self.binary == "elf"

    @property
    def has_own_kernels(self) -> bool:
        """They need our clang, and a real processor's vectors."""
        return self.binary in ("elf", "pe")

    @property
    def has_finders(self) -> bool:
        """Whether it ships a CMake package and pkg-config files."""
        return self.is_elf or self.system == "windows"

    @property
    def elf_machine(self) -> str:
        return ELF_MACHINES[self.machine]

    @property
    def is_native(self) -> bool:
        return (host.system(), host.machine()) == (self.system, self.machine)

    @property
    def host_systems(self) -> tuple[str, ...]:
        return ("linux", "windows") if self.name == MINGW else SYSTEMS[self.system].hosts


TARGETS = {
    target.name: target
    for target in (
        Target(name="linux-x86_64", system="linux", machine="x86_64", family="x86"),
        Target(name="linux-aarch64", system="linux", machine="aarch64", family="arm"),
        Target(name="linux-armv7", system="linux", machine="armv7l", family="arm"),
        Target(name="android-arm64-v8a", system="android", machine="aarch64", family="arm"),
        Target(name="android-armeabi-v7a", system="android", machine="armv7l", family="arm"),
        Target(name="android-x86_64", system="android", machine="x86_64", family="x86"),
        Target(name="android-x86", system="android", machine="i686", family="x86"),
        Target(name="wasm32", system="wasm", machine="wasm32", family="wasm"),
        Target(name="windows-x86_64", system="windows", machine="x86_64", family="x86"),
        Target(name="windows-arm64", system="windows", machine="aarch64", family="arm"),
        Target(name="macos-arm64", system="macos", machine="aarch64", family="arm"),
        Target(name="macos-x86_64", system="macos", machine="x86_64", family="x86"),
        Target(name="ios-arm64", system="ios", machine="aarch64", family="arm"),
        Target(name="ios-simulator-arm64", system="ios", machine="aarch64", family="arm"),
    )
}


def host_target() -> Target:
    for target in TARGETS.values():
        if target.is_native and (target.name in HOSTS or target.system != "linux"):
            return target
    raise OrtsmithError(
        f"ortsmith builds on x86-64 and arm64 Linux, macOS and Windows, "
        f"not on {platform.system()} {platform.machine()}. "
        "Run it in a Linux container or virtual machine."
    )


def proxy_target(target: Target) -> Target | None:
    """The Linux target whose build can run an Android target's models."""
    if target.system != "android" or host.system() != "linux":
        return None
    return next((each for each in TARGETS.values() if (each.system, each.machine) == ("linux", target.machine)), None)


def resolve_target(name: str) -> Target:
    """Refuses one that this system cannot build."""
    target = host_target() if name == "host" else TARGETS[name]
    if host.system() not in target.host_systems:
        hosts = " and ".join(HOST_NAMES[each] for each in target.host_systems)
        raise OrtsmithError(
            f"targets: {name} builds only on {hosts}, and this is "
            f"{HOST_NAMES[host.system()]}. Run ortsmith there for it, and here for the other targets: "
            "`--config 'targets=[host]'` replaces the list for one run."
        )
    return target
