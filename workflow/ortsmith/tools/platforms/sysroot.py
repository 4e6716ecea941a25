"""A Linux target's C and C++ libraries: conda-forge's, or Debian's for ARMv7, which conda-forge lacks."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from ortsmith.base import processes, seals
from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import file_digest, key_of
from ortsmith.base.package import ENVS
from ortsmith.config.build import BuildSettings
from ortsmith.config.targets import Target
from ortsmith.tools.environments.conda import ensure_environment, environment_key
from ortsmith.tools.sources.identity import is_debian

ARMV7 = "arm-linux-gnueabihf"
ARMV7_PINS = ENVS / "sysroot-armv7.toml"
ARMV7_REMEDY = "Install the package g++-arm-linux-gnueabihf, and set `build.armv7_root: /`."


@dataclass(frozen=True)
class Sysroot:
    triple: str
    root: Path
    """For the compiler."""
    prefix: Path
    """GCC's."""
    programs_root: Path
    """Has the loader, as programs name it."""

    @property
    def gcc_libraries(self) -> Path:
        found = (path.parent for path in self.prefix.glob(f"lib/gcc*/{self.triple}/*/libstdc++.a"))
        return max(found, key=lambda folder: int(folder.name.split(".")[0]))


def environments(target: Target) -> list[str]:
    return [] if target.abi == "armv7" else [f"sysroot-{target.machine}"]


def sysroot_key(target: Target, settings: BuildSettings) -> str:
    if names := environments(target):
        return environment_key(names[0])
    if root := settings.armv7_root:
        libraries = [root / f"usr/{ARMV7}/lib/{name}" for name in ("libc.so.6", "libstdc++.so.6")]
        if missing := [path for path in libraries if not path.is_file()]:
            raise OrtsmithError(f"build.armv7_root: there is no {missing[0]}. {ARMV7_REMEDY}")
        folders = [root / "usr" / ARMV7, *root.glob(f"usr/lib/gcc*/{ARMV7}")]
        return seals.installation_key(root, folders, Cache.of_user().memos)
    if not is_debian():
        raise OrtsmithError(f"targets: only on Debian can the libraries of {target.name} be fetched. {ARMV7_REMEDY}")
    return key_of(file_digest(ARMV7_PINS))


def ensure_sysroot(target: Target, settings: BuildSettings, cache: Cache) -> Sysroot:
    if names := environments(target):
        prefix, triple = ensure_environment(names[0], cache), f"{target.machine}-conda-linux-gnu"
        return Sysroot(triple, prefix / triple / "sysroot", prefix, prefix / triple / "sysroot")
    if settings.armv7_root:
        root = settings.armv7_root.resolve()
    else:
        root = cache.envs / f"sysroot-armv7-{sysroot_key(target, settings)}"
        seals.ensure_folder(root, lambda empty: _unpack_armv7(empty, cache))
    return Sysroot(ARMV7, root, root / "usr", root / "usr" / ARMV7)


def _unpack_armv7(root: Path, cache: Cache) -> None:
    from ortsmith.tools.sources.debian import fetch_from_pool  # slow to import

    for pool_path, sha256 in tomllib.loads(ARMV7_PINS.read_text(encoding="utf-8")).items():
        package = fetch_from_pool(pool_path, sha256, cache, ARMV7_REMEDY)
        processes.run(["dpkg-deb", "--extract", package, root], f"Cannot unpack {pool_path}")
