"""Running another architecture's programs under qemu."""

from dataclasses import dataclass
from pathlib import Path

from ortsmith.environments.conda import ensure_environment, specification
from ortsmith.environments.sysroot import Sysroot, ensure_sysroot
from ortsmith.locations import Cache
from ortsmith.targets import Target


@dataclass(frozen=True)
class Emulator:
    qemu: Path
    sysroot: Sysroot

    def command(self, cpu: str | None = None) -> list[str]:
        """Put it before a program of the target."""
        libraries = f"LD_LIBRARY_PATH={self.sysroot.gcc_libraries}"
        return [str(self.qemu), "-L", str(self.sysroot.root), "-E", libraries, *(["-cpu", cpu] if cpu else [])]


def emulator_for(target: Target, cache: Cache) -> Emulator | None:
    name = f"qemu-{target.machine}"
    if not specification(name).exists():
        return None
    qemu = ensure_environment(name, cache) / "bin" / f"qemu-execve-{target.machine}"
    return Emulator(qemu, ensure_sysroot(target, cache))
