"""Another processor, emulated on this machine."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from ortsmith.devices.device import Exit
from ortsmith.devices.local import LocalDevice
from ortsmith.processes import Command


class QemuDevice(LocalDevice):
    name = "qemu"
    emulated = True

    def __init__(self, prefix: Sequence[str]) -> None:
        """`prefix` is the emulator's command, with its sysroot and processor, up to the program."""
        self._prefix = prefix

    @property
    def fingerprint(self) -> str:
        return shlex.join(self._prefix)

    def execute(self, command: Command, folder: Path, seconds: float) -> Exit:
        return super().execute([*self._prefix, *command], folder, seconds)
