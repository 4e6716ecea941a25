"""The compiler and build tools of a Linux host: conda-forge's, or the user's own LLVM."""

from pathlib import Path

from ortsmith.base.cache import Cache
from ortsmith.config.build import BuildSettings
from ortsmith.tools.environments.conda import ensure_environment, environment_key
from ortsmith.tools.platforms.toolchain import llvm_key


def compiler_key(settings: BuildSettings) -> str:
    return llvm_key(settings.toolchain) if settings.toolchain else environment_key("toolchain")


def environments(settings: BuildSettings, *sysroots: str) -> list[str]:
    return ["build-tools", *sysroots, *([] if settings.toolchain else ["toolchain"])]


def ensure_tools(settings: BuildSettings, cache: Cache) -> tuple[Path, Path]:
    """The folders of LLVM's programs, and of CMake and Ninja."""
    llvm = settings.toolchain.resolve() if settings.toolchain else ensure_environment("toolchain", cache)
    return llvm / "bin", ensure_environment("build-tools", cache) / "bin"
