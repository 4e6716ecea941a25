"""What an execution provider changes in a build and in a session."""

from typing import ClassVar, Literal

from ortsmith.base.records import Record
from ortsmith.config.build import BuildSettings, ProviderName


class Dependencies(Record):
    """Fetched only for a config that has the provider. Its Debian archives are those of `debian.toml` that name it."""

    upstream: tuple[str, ...]
    """Names in `cmake/deps.txt`."""
    not_in_debian: tuple[str, ...] = ()
    """CMake targets that are left empty there."""
    debian_defines: dict[str, str] = {}


class Provider:
    name: ClassVar[ProviderName]
    systems: ClassVar[tuple[str, ...]]
    dependencies: ClassVar[Dependencies | None] = None
    has_own_threads: ClassVar[bool] = False
    """ONNX Runtime's would compete with them."""
    tried_by_auto: ClassVar[Literal["always", "if built", "never"]] = "never"

    @property
    def flags(self) -> list[str]:
        """For `build.py`."""
        return [f"--use_{self.name}"]

    def path_flags(self, settings: BuildSettings) -> list[str]:
        """Those that name this machine's folders, and so stay out of the manifest."""
        return []

    def key(self, settings: BuildSettings) -> str:
        """Covers the user's files that it is built from."""
        return ""

    def options(self, threads: int) -> dict[str, str]:
        """To add it to a session with."""
        return {}
