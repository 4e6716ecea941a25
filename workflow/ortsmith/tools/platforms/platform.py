"""What building for a system takes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from ortsmith.base.cache import Cache
from ortsmith.config.schema import Config
from ortsmith.config.targets import Target
from ortsmith.tools.environments.emulator import Emulator
from ortsmith.tools.environments.wine import Wine
from ortsmith.tools.platforms.toolchain import Toolchain


@dataclass(frozen=True)
class Platform(ABC):
    target: Target
    config: Config

    has_fast_engine: ClassVar[bool] = True
    has_upstream_engine: ClassVar[bool] = True
    has_float8: ClassVar[bool] = True
    has_headers: ClassVar[bool] = True
    has_runner: ClassVar[bool] = True
    """On a host of the target's own kind."""

    @abstractmethod
    def key(self) -> str:
        """Covers the compiler, the system libraries and their settings. Installs nothing.

        Refuses a target that this machine cannot build.
        """

    @property
    def environments(self) -> list[str]:
        """The conda environments that `toolchain` installs."""
        return []

    def system_libraries(self, cache: Cache) -> list[Path]:
        """Copies of the shared libraries that every machine of the target has, if they are ELF files."""
        return []

    @abstractmethod
    def toolchain(self, cache: Cache) -> Toolchain: ...

    @abstractmethod
    def emulator(self, cache: Cache) -> Emulator | Wine | str:
        """What runs the target's programs here, or how to get something that does."""
