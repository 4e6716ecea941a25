"""Which targets a device runs, and whether its system can load a library."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from shlex import quote
from typing import Self

from ortsmith.config.targets import Target
from ortsmith.evaluation.devices.android import AndroidSystem
from ortsmith.evaluation.devices.device import DeviceError
from ortsmith.evaluation.devices.shell import Shell

Needs = Mapping[str, Sequence[str]]

# Prints the symbol versions in the target's library of that name, with tools that even BusyBox has.
VERSIONS = r"""n={name}; m={multiarch}; IFS=:
for d in $LD_LIBRARY_PATH $(PATH=$PATH:/sbin ldconfig -p 2>/dev/null | grep -F "$n (" | grep {mark} |
sed 's,.*=> ,,;s,/[^/]*$,,' | tr '\n' :) /lib/$m /usr/lib/$m /lib64 /usr/lib64 /lib /usr/lib; do
if [ -f "$d/$n" ]; then echo found; tr -c A-Z0-9_. '\n' < "$d/$n" | grep -E '^[A-Z]+_[0-9][0-9.]*$'; break; fi
done; true"""
ARM_LOADERS = {"linux-aarch64": "ld-linux-aarch64.so", "linux-armv7": "ld-linux-armhf.so"}


@dataclass(frozen=True)
class System:
    machine: str
    kernel: str
    boot: str
    """The same by whichever link the device is reached."""
    targets: tuple[str, ...]
    android: AndroidSystem | None

    @classmethod
    def of(cls, shell: Shell) -> Self:
        script = "uname -m && uname -sr && cat /proc/sys/kernel/random/boot_id"
        machine, kernel, boot = shell.run(script, "the device does not run Linux.").splitlines()[-3:]
        if android := AndroidSystem.of(shell):
            return cls(machine, kernel, boot, tuple(f"android-{abi}" for abi in android.abis), android)
        # A 64-bit Arm kernel may run a 32-bit system, or both kinds.
        loaders = shell.run("ls /lib/ld-linux-a* 2> /dev/null; true", "cannot list /lib.")
        arm = [
            name for name, loader in ARM_LOADERS.items() if loader in loaders and machine.startswith(("arm", "aarch"))
        ]
        return cls(machine, kernel, boot, tuple(arm) or (f"linux-{machine}",), None)

    def emulates(self, target: Target) -> bool:
        """Android on x86 translates Arm programs."""
        return bool(self.android and (self.android.is_emulator or ("86" in self.machine) != (target.family == "x86")))

    def __str__(self) -> str:
        return " and ".join(self.targets)


def check_api(shell: Shell, android: AndroidSystem, api: int) -> list[str]:
    """Refuses a device that is too old. Returns what tells its system from another."""
    if android.api < api:
        raise DeviceError(
            f"{shell.where}: the device has API level {android.api}, and the library is built for {api}. "
            "Lower `android.api`, or take the device out of `devices`."
        )
    return [android.build]


def check_libraries(shell: Shell, target: Target, needs: Needs) -> list[str]:
    """Refuses a device that lacks a library or a symbol version. Returns the newest versions that it has."""
    problems, newest = [], []
    multiarch, mark = (
        ("arm-linux-gnueabihf", "hard-float") if target.abi == "armv7" else (f"{target.abi}-linux-gnu", "64")
    )
    for library, wanted in needs.items():
        script = VERSIONS.format(name=quote(library), multiarch=multiarch, mark=mark)
        found = shell.run(script, f"cannot look for {library}.").split()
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
