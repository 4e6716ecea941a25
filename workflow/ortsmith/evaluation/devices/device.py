"""What verification and benchmarks need from a device."""

import signal
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

from ortsmith.base.errors import OrtsmithError
from ortsmith.base.processes import Command
from ortsmith.evaluation.devices.sensors import Hardware, State


class DeviceError(OrtsmithError):
    """The device is out of reach or unfit, which says nothing about a model."""


@dataclass(frozen=True)
class Exit:
    """How a program ended."""

    problem: str | None
    """Such as `crashed (Aborted)`. None after a clean exit."""
    output: str

    @classmethod
    def with_status(cls, status: int, output: str) -> Self:
        """A negative status is a signal."""
        if status < 0:
            return cls(f"crashed ({signal.strsignal(-status)})", output)
        return cls(f"exited with status {status}" if status else None, output)

    @classmethod
    def stopped(cls, seconds: float, output: str = "") -> Self:
        return cls(f"was stopped after {seconds:g} s", output)


class Device(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def emulated(self) -> bool:
        """Timings of an emulated device mean nothing."""

    @property
    def fingerprint(self) -> str:
        """Differs where a model might behave differently: ONNX Runtime picks its kernels by processor."""

    def hardware(self) -> Hardware: ...

    def state(self) -> State: ...

    def transfer_seconds(self, file: Path) -> float | None:
        """How long the device's copy of a file took to send. None if it has no copy."""

    def execute(self, command: Command, folder: Path, seconds: float) -> Exit:
        """Runs a program, stopping it after `seconds`.

        Each `Path` in the command is a file of this machine, which the device must make readable.
        What the program writes to its working directory is in `folder` afterwards.
        """
