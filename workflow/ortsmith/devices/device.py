"""What verification and benchmarks need from a device."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ortsmith.processes import Command


@dataclass(frozen=True)
class Exit:
    """How a program ended."""

    problem: str | None
    """Such as `crashed (Aborted)`. None after a clean exit."""
    output: str


class Device(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def emulated(self) -> bool:
        """Timings of an emulated device mean nothing."""

    @property
    def cpu(self) -> str:
        """Tells processors apart, since ONNX Runtime picks its kernels by processor."""

    def execute(self, command: Command, folder: Path, seconds: float) -> Exit:
        """Runs a program, stopping it after `seconds`.

        Each `Path` in the command is a file of this machine, which the device must make readable.
        What the program writes to its working directory is in `folder` afterwards.
        """
