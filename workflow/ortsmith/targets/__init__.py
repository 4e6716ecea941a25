"""The platforms a runtime can be built for."""

import platform
from typing import Literal

from ortsmith.errors import OrtsmithError
from ortsmith.record import Record

Family = Literal["x86", "arm"]


class Target(Record):
    name: str
    machine: str
    """As `uname -m` prints it."""
    family: Family
    """Targets of one family share their `.ort` files."""

    @property
    def sysroot(self) -> str:
        """The environment with its system libraries."""
        return f"sysroot-{self.machine}"

    @property
    def is_native(self) -> bool:
        return (platform.system(), platform.machine()) == ("Linux", self.machine)


TARGETS = {
    target.name: target
    for target in (
        Target(name="linux-x86_64", machine="x86_64", family="x86"),
        Target(name="linux-aarch64", machine="aarch64", family="arm"),
    )
}


def host_target() -> Target:
    for target in TARGETS.values():
        if target.is_native:
            return target
    raise OrtsmithError(
        f"ortsmith builds on x86-64 and arm64 Linux, not on {platform.system()} {platform.machine()}. "
        "Run it in a Linux container or virtual machine."
    )


def resolve_target(name: str) -> Target:
    return host_target() if name == "host" else TARGETS[name]
