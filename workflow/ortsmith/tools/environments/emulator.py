"""Running another architecture's programs under qemu."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ortsmith.base.cache import Cache
from ortsmith.config.targets import Target
from ortsmith.tools.environments.conda import ensure_environment, specification

QEMU_NAMES = {"armv7l": "arm", "i686": "i386"}


@dataclass(frozen=True)
class Emulator:
    qemu: Path
    root: Path
    libraries: Sequence[Path]

    def command(self, cpu: str | None = None) -> list[str]:
        """Put it before a program of the target."""
        libraries = f"LD_LIBRARY_PATH={os.pathsep.join(map(str, self.libraries))}"
        return [str(self.qemu), "-L", str(self.root), "-E", libraries, *(["-cpu", cpu] if cpu else [])]


def find_emulator(target: Target, cache: Cache, root: Path, libraries: Sequence[Path]) -> Emulator | str:
    """conda-forge's qemu where it has one, or else the machine's. Without either, what to install."""
    machine = QEMU_NAMES.get(target.machine, target.machine)
    name = f"qemu-{machine}"
    if specification(name).exists():
        return Emulator(ensure_environment(name, cache) / "bin" / f"qemu-execve-{machine}", root, libraries)
    if found := shutil.which(name) or shutil.which(f"{name}-static"):
        return Emulator(Path(found), root, libraries)
    return f"install {name} (in the package qemu-user), or add a device to `devices`"
