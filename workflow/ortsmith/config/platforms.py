"""The `android` and `apple` settings."""

from typing import Annotated, Literal

from pydantic import Field

from ortsmith.config.settings import LocalPath, Settings, one_or_more

SystemVersion = Annotated[str, Field(pattern=r"^\d+(\.\d+){0,2}$")]


class AndroidSettings(Settings):
    """For the `android-*` targets."""

    ndk: LocalPath | None = None
    """The NDK's folder. Without it, `ANDROID_NDK_HOME`, then the newest in the SDK's `ndk/`."""
    api: Annotated[int, Field(ge=21, le=99)] = 24
    """The oldest API level to run on: your application's `minSdk`."""
    libcxx: Literal["static", "shared"] = "static"
    """`shared` ships the NDK's `libc++_shared.so`, for an application whose other libraries use it too."""
    system_root: Annotated[tuple[LocalPath, ...], *one_or_more(LocalPath, min_length=0)] = ()
    """Folders with Android's `system/bin/linker64` and `system/lib64/`, to verify under qemu without a device."""


class AppleSettings(Settings):
    """For the `macos-*` and `ios-*` targets."""

    macos: SystemVersion = "13.3"
    """The oldest macOS to run on."""
    ios: SystemVersion = "15.1"
    """The oldest iOS to run on."""
