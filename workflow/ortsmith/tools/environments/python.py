"""Wheels from the user's package index, and conda-forge's Pythons to use them with."""

import logging
import sys
from dataclasses import dataclass
from pathlib import Path

from ortsmith.base import processes, seals
from ortsmith.base.cache import Cache
from ortsmith.base.keys import key_of
from ortsmith.config.schema import Config
from ortsmith.config.targets import Target
from ortsmith.tools.environments.conda import ensure_environment, environment_key

GLIBC = "2_28"
"""The sysroot's."""

log = logging.getLogger(__name__)


def install_wheels(
    arguments: processes.Command, folder: Path, failure: str, python: Path | None = None, cwd: Path | None = None
) -> None:
    """Never a source distribution, which would run its author's code, and never from uv's cache, which is unchecked."""
    from uv import find_uv_bin

    options: processes.Command = ["--python", python or sys.executable, "--only-binary=:all:", "--no-cache"]
    processes.run([find_uv_bin(), "pip", "install", *options, "--target", folder, *arguments], failure, cwd=cwd)


OWN_PYTHON = "{}.{}".format(*sys.version_info)
NUMPY = "numpy==2.2.6"
"""It has wheels for every supported Python, and what is compiled against it also runs on NumPy 1."""


@dataclass(frozen=True)
class Python:
    version: str
    machine: str

    @property
    def environment(self) -> str:
        return f"python-{self.version}-{self.machine}"

    @property
    def key(self) -> str:
        return key_of(environment_key(self.environment), NUMPY)

    @property
    def tag(self) -> str:
        cpython = f"cp{self.version.replace('.', '')}"
        return f"{cpython}-{cpython}-manylinux_{GLIBC}_{self.machine}"

    @property
    def extension_suffix(self) -> str:
        return f".cpython-{self.version.replace('.', '')}-{self.machine}-linux-gnu.so"

    def program(self, cache: Cache) -> Path:
        return ensure_environment(self.environment, cache) / f"bin/python{self.version}"

    def headers(self, cache: Cache) -> Path:
        return ensure_environment(self.environment, cache) / f"include/python{self.version}"

    def package(self, requirement: str, cache: Cache) -> Path:
        """A folder with that one package from PyPI."""

        def fill(folder: Path) -> None:
            log.info("Installing %s for Python %s on %s", requirement, self.version, self.machine)
            self.install(requirement, folder)

        return seals.ensure_folder(cache.envs / f"{self.environment}-package-{key_of(requirement)}", fill)

    def install(self, requirement: str | Path, folder: Path, *options: str | Path) -> None:
        """Refuses a wheel whose tags do not fit."""
        tags = [f"--python-version={self.version}", f"--python-platform={self.machine}-manylinux_{GLIBC}"]
        failure = f"Cannot install {Path(requirement).name} for Python {self.version}"
        install_wheels(["--no-deps", *tags, *options, requirement], folder, failure)


def pythons_for(target: Target, config: Config) -> list[Python]:
    """Those that get a wheel, if the target does."""
    return [Python(version, target.machine) for version in sorted(set(config.build.python_versions or [OWN_PYTHON]))]
