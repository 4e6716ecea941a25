"""conda-forge environments, installed with no conda and no root.

`envs/<name>.yaml` says what is wanted and `envs/<name>.<platform>.lock` pins every package by hash.
A platform with no lock file solves the former. Run as a module, this rewrites the locks that are named, or all.
"""

import logging
import platform
import sys
from pathlib import Path

from ortsmith.base import seals
from ortsmith.base.cache import Cache
from ortsmith.base.keys import file_digest, key_of
from ortsmith.base.package import ENVS

log = logging.getLogger(__name__)


def specification(name: str) -> Path:
    return ENVS / f"{name}.yaml"


def lock_file(name: str) -> Path:
    return ENVS / f"{name}.{platform.system().lower()}-{platform.machine()}.lock"


def environment_key(name: str) -> str:
    lock = lock_file(name)
    return key_of(platform.machine(), file_digest(lock if lock.exists() else specification(name)))


def environment_prefix(name: str, cache: Cache) -> Path:
    return cache.envs / f"{name}-{environment_key(name)}"


def ensure_environment(name: str, cache: Cache) -> Path:
    def install(prefix: Path) -> None:
        from ortsmith.tools.environments import packages  # slow to import

        log.info("Installing the %s environment", name)
        packages.install(specification(name), lock_file(name), prefix, cache.downloads / "repodata")

    return seals.ensure_folder(environment_prefix(name, cache), install)


if __name__ == "__main__":
    from ortsmith.tools.environments.packages import write_lock

    for each in sys.argv[1:] or [path.stem for path in ENVS.glob("*.yaml")]:
        write_lock(specification(each), lock_file(each), Cache.of_user().downloads / "repodata")
