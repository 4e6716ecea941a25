"""How to build for each system: one module each, behind `Platform` and `Toolchain`."""

from typing import Protocol

from ortsmith.config.schema import Config
from ortsmith.environments.emulator import Emulator
from ortsmith.locations import Cache
from ortsmith.platforms.android import Android
from ortsmith.platforms.apple import Apple
from ortsmith.platforms.linux import Linux
from ortsmith.platforms.toolchain import Toolchain
from ortsmith.platforms.wasm import Wasm
from ortsmith.platforms.windows import Windows
from ortsmith.targets import Target


class Platform(Protocol):
    def key(self) -> str:
        """Covers the compiler, the system libraries and their settings. Installs nothing.

        Refuses a target that this machine cannot build.
        """

    @property
    def environments(self) -> list[str]:
        """The conda environments that `toolchain` installs."""

    def toolchain(self, cache: Cache) -> Toolchain: ...

    def emulator(self, cache: Cache) -> Emulator | str:
        """What runs the target's programs here, or how to get something that does."""


def platform_of(target: Target, config: Config) -> Platform:
    match target.system:
        case "linux":
            return Linux(target, config.build)
        case "android":
            return Android(target, config.android)
        case "wasm":
            return Wasm(target, config.build)
        case "windows":
            return Windows(target)
        case "macos" | "ios":
            return Apple(target, config.apple)
