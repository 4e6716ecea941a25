"""The Python that a wheel is compiled against and verified with."""

import logging
from dataclasses import dataclass
from pathlib import Path

from ortsmith import seals
from ortsmith.environments.conda import ensure_environment, environment_key
from ortsmith.environments.wheels import install_wheels
from ortsmith.keys import key_of
from ortsmith.locations import Cache

NUMPY = "numpy==2.2.6"
"""It has wheels for every supported Python, and what is compiled against it also runs on NumPy 1."""
GLIBC = "2_28"
"""The sysroot's."""

log = logging.getLogger(__name__)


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
