"""Finding the user's Android NDK."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ortsmith.base import host
from ortsmith.base.errors import OrtsmithError
from ortsmith.config.targets import HOST_NAMES

NDK_VARIABLES = ("ANDROID_NDK_HOME", "ANDROID_NDK_ROOT", "ANDROID_NDK")
SDK_VARIABLES = ("ANDROID_HOME", "ANDROID_SDK_ROOT")
STUDIO_SDKS = {"linux": "~/Android/Sdk", "macos": "~/Library/Android/sdk"}
HOST_FOLDERS = {"linux": "linux-x86_64", "macos": "darwin-x86_64"}
"""The Mac's holds programs for both of its processors."""
OLDEST = 26
"""Earlier ones have a clang that lacks the fast engine's flags."""
INSTALL = (
    'Install one with `sdkmanager "ndk;28.2.13676358"` or in Android Studio\'s SDK Manager, '
    "and set ANDROID_NDK_HOME or `android.ndk` to its folder."
)


@dataclass(frozen=True)
class Ndk:
    folder: Path
    version: tuple[int, ...]

    @classmethod
    def at(cls, folder: Path) -> Self | None:
        properties = folder / "source.properties"
        if not (properties.is_file() and (folder / "build/cmake/android.toolchain.cmake").is_file()):
            return None
        revision = re.search(rb"Pkg\.Revision\s*=\s*(\d+)\.(\d+)\.(\d+)", properties.read_bytes())
        return cls(folder.resolve(), tuple(map(int, revision.groups()))) if revision else None

    @property
    def revision(self) -> str:
        return ".".join(map(str, self.version))

    @property
    def llvm(self) -> Path:
        return self.folder / "toolchains/llvm/prebuilt" / HOST_FOLDERS[host.system()]

    def libraries(self, triple: str) -> Path:
        """Has libc++, and a folder of system stubs for each API level."""
        return self.llvm / "sysroot/usr/lib" / triple


def find_ndk(configured: Path | None) -> Ndk:
    """The one that the config or a variable names, or else the SDK's newest."""
    named = [("android.ndk", configured), *((name, os.environ.get(name)) for name in NDK_VARIABLES)]
    where, folder = next(((where, Path(folder)) for where, folder in named if folder), ("targets", None))
    if folder:
        # People often give the SDK, or the folder that holds each version.
        ndk = Ndk.at(folder) or _newest([*folder.glob("*"), *folder.glob("ndk/*")])
        problem = f"{folder} is not an Android NDK: it lacks source.properties or build/cmake"
    else:
        studio = STUDIO_SDKS[host.system()]
        sdks = [Path(sdk).expanduser() for sdk in (*map(os.environ.get, SDK_VARIABLES), studio) if sdk]
        ndk = next(filter(None, (_newest(list(sdk.glob("ndk/*"))) for sdk in sdks)), None)
        problem = "Android targets need the NDK, and there is none in ANDROID_NDK_HOME or the SDK's ndk folder"
    if ndk and ndk.version[0] < OLDEST:
        problem = f"{ndk.folder} is NDK {ndk.revision}, and the oldest that works is {OLDEST}"
    elif ndk and not (ndk.llvm / "bin/clang").is_file():
        problem = f"{ndk.folder} has no compiler for {HOST_NAMES[host.system()]}"
    elif ndk:
        return ndk
    raise OrtsmithError(f"{where}: {problem}.\n{INSTALL}")


def _newest(folders: list[Path]) -> Ndk | None:
    return max(filter(None, map(Ndk.at, folders)), key=lambda ndk: ndk.version, default=None)
