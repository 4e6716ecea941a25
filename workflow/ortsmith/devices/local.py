"""The machine that ortsmith runs on."""

import logging
import os
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path

from ortsmith import host
from ortsmith.devices.device import Exit
from ortsmith.devices.sensors import Hardware, State
from ortsmith.processes import Command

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
