"""Whether a device's system can load a library."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from shlex import quote
from typing import Self

from ortsmith.devices.device import DeviceError
from ortsmith.devices.shell import Shell

Needs = Mapping[str, Sequence[str]]

# Prints the symbol versions in the first 64-bit library of that name, with tools that even BusyBox has.
VERSIONS = r"""n={name}; m=$(uname -m)-linux-gnu; IFS=:
for d in $LD_LIBRARY_PATH $(PATH=$PATH:/sbin ldconfig -p 2>/dev/null | grep -F "$n (" | grep 64 |
sed 's,.*=> ,,;s,/[^/]*$,,' | tr '\n' :) /lib/$m /usr/lib/$m /lib64 /usr/lib64 /lib /usr/lib; do
if [ -f "$d/$n" ]; then echo found; tr -c A-Z0-9_. '\n' < "$d/$n" | grep -E '^[A-Z]+_[0-9][0-9.]*$'; break; fi
done; true"""


@dataclass(frozen=True)
class System:
    machine: str
    kernel: str
    boot: str
    """The same by whichever link the device is reached."""

    @classmethod
    def of(cls, shell: Shell) -> Self:
        script = "uname -m && uname -sr && cat /proc/sys/kernel/random/boot_id"
        return cls(*shell.run(script, "the device does not run Linux.").splitlines()[-3:])


def check_libraries(shell: Shell, needs: Needs) -> list[str]:
    """Refuses a device that lacks a library or a symbol version. Returns the newest versions that it has."""
    problems, newest = [], []
    for library, wanted in needs.items():
        found = shell.run(VERSIONS.format(name=quote(library)), f"cannot look for {library}.").split()
        if not found:
            problems.append(f"it has no {library}")
            continue
        for version in wanted:
            series = version.rpartition("_")[0]
            has = max((other for other in found if other.startswith(f"{series}_")), key=_number, default="none")
            newest.append(has)
            if version not in found:
                problems.append(f"its {library} lacks {version} (the newest there is {has})")
    if problems:
        raise DeviceError(
            f"{shell.where}: the library cannot load on this device: {'; '.join(problems)}. "
            "Install or update glibc and libstdc++ there, or take the device out of `devices`."
        )
    return newest


def _number(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]
