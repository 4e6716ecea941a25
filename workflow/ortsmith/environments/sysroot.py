"""A target's C and C++ libraries."""

from dataclasses import dataclass
from pathlib import Path

from ortsmith.environments.conda import ensure_environment
from ortsmith.locations import Cache
from ortsmith.targets import Target


@dataclass(frozen=True)
class Sysroot:
    prefix: Path
    triple: str

    @property
    def root(self) -> Path:
        return self.prefix / self.triple / "sysroot"

    @property
    def gcc_libraries(self) -> Path:
        return next((self.prefix / "lib" / "gcc" / self.triple).iterdir())


def ensure_sysroot(target: Target, cache: Cache) -> Sysroot:
    return Sysroot(ensure_environment(target.sysroot, cache), f"{target.machine}-conda-linux-gnu")
