"""macOS and iOS: Xcode's compiler. macOS gets a library, and iOS a framework, as the App Store takes no other."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ortsmith.base import processes
from ortsmith.base.cache import Cache
from ortsmith.base.host import own_tool
from ortsmith.base.keys import key_of
from ortsmith.config.platforms import AppleSettings
from ortsmith.tools.platforms.platform import Platform
from ortsmith.tools.platforms.toolchain import VendorToolchain

SDKS = {"ios-arm64": "iphoneos", "ios-simulator-arm64": "iphonesimulator"}
MACOS = "macosx"


class Apple(Platform):
    has_fast_engine = False

    @property
    def settings(self) -> AppleSettings:
        return self.config.apple

    @property
    def sdk(self) -> str:
        return SDKS.get(self.target.name, MACOS)

    @property
    def oldest(self) -> str:
        return self.settings.macos if self.sdk == MACOS else self.settings.ios

    @cached_property
    def xcode(self) -> str:
        missing = f"targets: {self.target.name} needs Xcode's {self.sdk} SDK. Install Xcode, and `xcode-select` it"
        sdk = processes.run(["xcrun", "--sdk", self.sdk, "--show-sdk-version"], missing).strip()
        clang = processes.run(["xcrun", "--sdk", self.sdk, "clang", "--version"], missing).partition("\n")[0]
        return f"{clang}, {self.sdk} {sdk}"

    def key(self) -> str:
        return key_of(self.xcode, self.oldest)

    def toolchain(self, cache: Cache) -> "AppleToolchain":
        tools = own_tool("cmake").parent
        return AppleToolchain(self.target, tools, tools, self.xcode, self.sdk, self.oldest)

    def emulator(self, cache: Cache) -> str:
        if self.sdk == MACOS:
            return "run ortsmith on a Mac with that processor"
        return "ortsmith runs nothing on iOS, so test the framework in your application"


@dataclass(frozen=True)
class AppleToolchain(VendorToolchain):
    sdk: str
    oldest: str

    @property
    def architecture(self) -> str:
        return self.target.name.rpartition("-")[2]

    @property
    def compiler(self) -> list[str]:
        return ["xcrun", "--sdk", MACOS, "clang++", "-arch", self.architecture] if self.sdk == MACOS else []

    @property
    def generator(self) -> str:
        return "Unix Makefiles" if self.sdk == MACOS else "Xcode"

    @property
    def script_flags(self) -> list[str]:
        flags = ["--osx_arch", self.architecture, "--apple_deploy_target", self.oldest]
        if self.sdk == MACOS:
            return [*flags, "--enable_lto"]
        return [*flags, "--ios", "--apple_sysroot", self.sdk, "--build_apple_framework"]

    def products(self, build: Path) -> list[Path]:
        if self.sdk == MACOS:
            return super().products(build)
        library = build / f"{build.name}-{self.sdk}" / self.target.library
        return [library, library.with_name("Info.plist"), library.with_name("Headers")]

    def prepare(self, library: Path) -> None:
        processes.run(["xcrun", "strip", "-x", library], "Cannot strip the library")
        # As linked, it names a file with the version in it.
        rename = ["xcrun", "install_name_tool", "-id", f"@rpath/{self.target.library}", str(library)]
        processes.run(rename, "Cannot name the library")
