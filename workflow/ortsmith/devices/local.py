"""The machine that ortsmith runs on."""

import logging
import os
import platform
import re
import shlex
import signal
import subprocess
from pathlib import Path

from ortsmith.devices.device import Exit
from ortsmith.processes import Command

log = logging.getLogger(__name__)


class LocalDevice:
    name = "local"
    emulated = False

    @property
    def cpu(self) -> str:
        info = Path("/proc/cpuinfo").read_text(encoding="utf-8", errors="replace")
        if name := re.search(r"^model name\s*: (.+)", info, re.MULTILINE):
            return name[1]
        # Arm kernels give a part number in place of a name.
        return " ".join([platform.machine(), *sorted(set(re.findall(r"^CPU part\s*: (.+)", info, re.MULTILINE)))])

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
            return Exit(f"was stopped after {seconds:g} s", (late.output or b"").decode(errors="replace"))
        except OSError as error:
            return Exit("could not start", f"{Path(words[0]).name}: {error.strerror}")
        return Exit(_problem(done.returncode), done.stdout.decode(errors="replace"))


def _problem(status: int) -> str | None:
    if status < 0:
        return f"crashed ({signal.strsignal(-status)})"
    return f"exited with status {status}" if status else None
