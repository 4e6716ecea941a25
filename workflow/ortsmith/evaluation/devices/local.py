"""The machine that ortsmith runs on, and what it can emulate."""

import logging
import os
import shlex
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ortsmith.base import host
from ortsmith.base.processes import Command
from ortsmith.evaluation.devices.device import Exit
from ortsmith.evaluation.devices.sensors import Hardware, State
from ortsmith.plan.plan import Plan
from ortsmith.tools.environments.wine import Wine

log = logging.getLogger(__name__)


class LocalDevice:
    name = "local"
    emulated = False

    @property
    def fingerprint(self) -> str:
        return self.hardware().cpu

    def hardware(self) -> Hardware:
        if host.system() != "linux":  # no /proc
            return Hardware(model=None, cpu=f"{host.system()} {host.machine()}", cores=host.usable_cores())
        return Hardware.of(self)

    def state(self) -> State:
        return State.of(self)

    def read(self, *patterns: str) -> dict[str, str]:
        texts = {}
        for path in (path for pattern in patterns for path in Path("/").glob(pattern.lstrip("/"))):
            with suppress(OSError):  # a sensor that is switched off
                texts[str(path)] = path.read_bytes().decode(errors="replace")
        return texts

    def transfer_seconds(self, file: Path) -> None:
        return None

    def execute(self, command: Command, folder: Path, seconds: float) -> Exit:
        words = [str(word.absolute()) if isinstance(word, Path) else word for word in command]
        log.debug("$ %s", shlex.join(words))
        try:
            done = subprocess.run(
                words,
                cwd=folder,
                env=os.environ | {"ORT_DISABLE_TELEMETRY": "1"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=seconds,
            )
        except subprocess.TimeoutExpired as late:
            return Exit.stopped(seconds, (late.output or b"").decode(errors="replace"))
        except OSError as error:
            return Exit("could not start", f"{Path(words[0]).name}: {error.strerror}")
        return Exit.with_status(done.returncode, done.stdout.decode(errors="replace"))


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


class WineDevice(LocalDevice):
    """The code runs on the real processor, but threads, memory and the C library are not those of Windows."""

    name = "Wine"
    emulated = True

    def __init__(self, wine: Wine) -> None:
        self._wine = wine

    @property
    def fingerprint(self) -> str:
        return f"{super().fingerprint}, {self._wine.version}"

    def execute(self, command: Command, folder: Path, seconds: float) -> Exit:
        return super().execute([*self._wine.command(), *command], folder, seconds)


class NodeDevice(LocalDevice):
    """Node compiles WebAssembly for the real processor, so timings hold for this machine, though for no browser."""

    def __init__(self, plan: Plan) -> None:
        from ortsmith.tools.environments.node import Node, ensure_web_script  # slow to import

        self._node = Node.find(plan.cache)
        self._script = ensure_web_script(plan.config.onnxruntime, self._node, plan.cache)
        self.name = f"local Node {self._node.version.partition('.')[0]}"

    @property
    def fingerprint(self) -> str:
        return f"{super().fingerprint}, Node {self._node.version}, {self._script.parent.name}"

    def execute(self, command: Command, folder: Path, seconds: float) -> Exit:
        program, *arguments = command
        return super().execute([self._node.program, program, self._script, *arguments], folder, seconds)
