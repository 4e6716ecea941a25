"""Every platform, by the system that its targets name."""

from ortsmith.config.schema import Config
from ortsmith.config.targets import Target
from ortsmith.tools.platforms.android import Android
from ortsmith.tools.platforms.apple import Apple
from ortsmith.tools.platforms.linux import Linux
from ortsmith.tools.platforms.mingw.platform import Mingw
from ortsmith.tools.platforms.platform import Platform
from ortsmith.tools.platforms.wasm import Wasm
from ortsmith.tools.platforms.windows import Windows

PLATFORMS: dict[str, type[Platform]] = {
    "linux": Linux,
    "android": Android,
    "wasm": Wasm,
    "windows": Windows,
    "macos": Apple,
    "ios": Apple,
}


def platform_of(target: Target, config: Config) -> Platform:
    return (Mingw if target.binary == "pe" else PLATFORMS[target.system])(target, config)
