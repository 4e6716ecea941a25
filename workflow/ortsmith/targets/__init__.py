"""What a runtime can be built for. `platforms/` has how."""

import platform
from typing import Literal

from ortsmith.errors import OrtsmithError
from ortsmith.record import Record

Family = Literal["x86", "arm"]
System = Literal["linux", "android", "wasm", "windows", "macos", "ios"]

ELF_LIBRARY = "libonnxruntime.so"
OTHER_LIBRARIES = {
    "wasm": "ort-wasm-simd-threaded.wasm",
    "windows": "onnxruntime.dll",
    "macos": "libonnxruntime.dylib",
    "ios": "libonnxruntime.dylib",
}


class Target(Record):
    name: str
    system: System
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
        return OTHER_LIBRARIES.get(self.system, ELF_LIBRARY)

    @property
    def is_elf(self) -> bool:
        return self.library == ELF_LIBRARY

    @property
    def is_native(self) -> bool:
        return (platform.system().lower(), platform.machine()) == (self.system, self.machine)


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
    )
}
HOSTS = ("linux-x86_64", "linux-aarch64")


def host_target() -> Target:
    for name in HOSTS:
        if TARGETS[name].is_native:
            return TARGETS[name]
    raise OrtsmithError(
        f"ortsmith builds on x86-64 and arm64 Linux, not on {platform.system()} {platform.machine()}. "
        "Run it in a Linux container or virtual machine."
    )


def resolve_target(name: str) -> Target:
    return host_target() if name == "host" else TARGETS[name]
