"""What a Linux device tells about itself in /proc and /sys."""

import re
from pathlib import PurePosixPath
from typing import Protocol, Self

from ortsmith.base.records import Record

CPU, STATUS = "/proc/cpuinfo", "/proc/self/status"
MODELS = ("/proc/device-tree/model", "/sys/class/dmi/id/product_name")
SUPPLIES = tuple(f"/sys/class/power_supply/*/{name}" for name in ("type", "scope", "capacity", "status"))
ZONES = "/sys/class/thermal/thermal_zone*/temp"
MAX_CELSIUS = 150
"""Sensors that are not wired up report values far above it, or below zero."""


class Readable(Protocol):
    def read(self, *patterns: str) -> dict[str, str]:
        """The text of each readable file that matches one of these absolute glob patterns, by path."""


class Hardware(Record):
    model: str | None
    cpu: str
    cores: int
    """Those that a program may use."""

    @classmethod
    def of(cls, device: Readable) -> Self:
        texts = device.read(CPU, STATUS, *MODELS)
        model = next(filter(None, (texts.get(path, "").strip("\0\n ") for path in MODELS)), None)
        info = texts.get(CPU, "")
        return cls(model=model, cpu=_cpu(info), cores=_cores(info, texts.get(STATUS, "")))

    def __str__(self) -> str:
        return ", ".join(filter(None, (self.model, self.cpu, f"{self.cores} core{'s' * (self.cores > 1)}")))


class State(Record):
    """Each is None where the device does not tell."""

    battery_percent: int | None = None
    discharging: bool | None = None
    celsius: float | None = None
    """Of the hottest sensor; on Android, of the battery."""
    throttled: bool | None = None
    """Android says that it is slowing down for heat, or its battery is hot."""
    debugged: bool | None = None
    """A debugger follows ortsmith's own processes; on Android, any process."""

    @classmethod
    def of(cls, device: Readable) -> Self:
        texts = {PurePosixPath(path): text.strip() for path, text in device.read(*SUPPLIES, ZONES, STATUS).items()}
        numbers = {path: int(text) for path, text in texts.items() if text.isdecimal()}
        zones = [number / 1000 for path, number in numbers.items() if path.name == "temp"]
        batteries = [
            (number, texts.get(path.with_name("status")) == "Discharging")
            for path, number in numbers.items()
            # A mouse's battery has the scope `Device`.
            if texts.get(path.with_name("type")) == "Battery" and texts.get(path.with_name("scope")) != "Device"
        ]
        percent, discharging = max(batteries, default=(None, None))
        celsius = max((zone for zone in zones if 0 < zone <= MAX_CELSIUS), default=None)
        tracer = re.search(r"^TracerPid:\s*(\d+)", texts.get(PurePosixPath(STATUS), ""), re.MULTILINE)
        debugged = tracer[1] != "0" if tracer else None
        return cls(battery_percent=percent, discharging=discharging, celsius=celsius, debugged=debugged)


def _cpu(info: str) -> str:
    # Arm kernels give part numbers, with a name that is missing or the same for all.
    if parts := sorted(set(re.findall(r"^CPU part\s*: (.+)", info, re.MULTILINE))):
        return f"Arm part {' '.join(parts)}"
    name = re.search(r"^model name\s*: (.+)", info, re.MULTILINE)
    return name[1] if name else "an unnamed processor"


def _cores(info: str, status: str) -> int:
    online = sum(1 << int(number) for number in set(re.findall(r"^processor\s*: (\d+)", info, re.MULTILINE)))
    allowed = re.search(r"^Cpus_allowed:\s*([0-9a-f,]+)", status, re.MULTILINE)
    return max(1, (online & int(allowed[1].replace(",", ""), 16) if allowed else online).bit_count())
