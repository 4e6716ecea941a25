"""What an Android device tells about itself. Its shell may not read most of /sys, so it asks the system's services."""

import re
from dataclasses import dataclass
from typing import Self

from ortsmith.evaluation.devices.shell import Shell

FOLDER = "/data/local/tmp"
THROTTLING = 2
"""PowerManager's THERMAL_STATUS_MODERATE."""
HOT_BATTERY_CELSIUS = 45
CHARGING = ("2", "5")
"""BatteryManager's statuses, with `full`."""


@dataclass(frozen=True)
class AndroidSystem:
    api: int
    abis: tuple[str, ...]
    model: str
    build: str
    is_emulator: bool

    @classmethod
    def of(cls, shell: Shell) -> Self | None:
        listing = shell.run("if command -v getprop > /dev/null; then getprop; fi", "cannot read its properties.")
        found = dict(re.findall(r"^\[([^\]]+)\]: \[(.*)\]", listing, re.MULTILINE))
        if not found.get("ro.build.version.sdk", "").isdecimal():
            return None
        return cls(
            api=int(found["ro.build.version.sdk"]),
            abis=tuple(found.get("ro.product.cpu.abilist", "").split(",")),
            model=" ".join(filter(None, map(found.get, ("ro.product.manufacturer", "ro.product.model")))),
            build=found.get("ro.build.fingerprint", ""),
            is_emulator="1" in (found.get("ro.kernel.qemu"), found.get("ro.boot.qemu")),
        )


def read_state(shell: Shell) -> dict[str, object]:
    """Fields of `State`."""
    script = (
        "dumpsys battery; dumpsys thermalservice | grep 'Thermal Status'; "
        "dumpsys activity processes | grep -i debugging=true; grep -hs TracerPid /proc/[0-9]*/status; true"
    )
    said = shell.run(script, "cannot read its state.")
    found = dict(reversed(re.findall(r"^\s*([\w ]+): (-?\d+|true|false)\s*$", said, re.MULTILINE)))
    state: dict[str, object] = {
        "debugged": bool(re.search(r"(?i:debugging=true)|TracerPid:\s*[1-9]", said)),
        "throttled": int(found.get("Thermal Status", 0)) >= THROTTLING,
    }
    if found.get("present") != "false" and {"level", "temperature"} <= found.keys():
        celsius = int(found["temperature"]) / 10
        state |= {
            "battery_percent": 100 * int(found["level"]) // (int(found.get("scale", 0)) or 100),
            "discharging": found.get("status") not in CHARGING,
            "celsius": celsius,
            "throttled": state["throttled"] or celsius >= HOT_BATTERY_CELSIUS,
        }
    return state
