"""The `apple` settings."""

from typing import Annotated

from pydantic import Field

from ortsmith.config.settings import Settings

SystemVersion = Annotated[str, Field(pattern=r"^\d+(\.\d+){0,2}$")]


class AppleSettings(Settings):
    """For the `macos-*` and `ios-*` targets."""

    macos: SystemVersion = "13.3"
    """The oldest macOS to run on."""
    ios: SystemVersion = "15.1"
    """The oldest iOS to run on."""
