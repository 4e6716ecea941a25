"""A connection to another machine. Nothing a link reports as done is trusted: see `shell.py`."""

import logging
import shlex
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

from ortsmith.devices.device import DeviceError
from ortsmith.processes import Command

SHORT_SECONDS = 60
"""For a step that moves little data."""

log = logging.getLogger(__name__)


class Link(Protocol):
    """Each method returns all that its program printed, and raises TimeoutError after `seconds`."""

    @property
    def remedy(self) -> str:
        """What to do when it fails."""

    def shell(self, line: str, seconds: float) -> str: ...

    def push(self, local: Path, remote: str, seconds: float) -> str: ...

    def pull(self, remote: str, local: Path, seconds: float) -> str: ...

    def close(self) -> None: ...


def call(command: Command, seconds: float, stdin: Path | None = None, stdout: Path | None = None) -> str:
    log.debug("$ %s", shlex.join(map(str, command)))
    with ExitStack() as stack:
        # Not a pipe: ssh and adb leave a process behind that could hold it open.
        said = stack.enter_context(tempfile.TemporaryFile())
        source = stack.enter_context(stdin.open("rb")) if stdin else subprocess.DEVNULL
        sink = stack.enter_context(stdout.open("wb")) if stdout else said
        try:
            subprocess.run(command, stdin=source, stdout=sink, stderr=said, timeout=seconds)
        except subprocess.TimeoutExpired as error:
            raise TimeoutError(f"no answer in {seconds:.0f} s") from error
        except OSError as error:
            raise DeviceError(f"devices: cannot run {command[0]}: {error.strerror}. Put it on your PATH.") from error
        said.seek(0)
        return said.read().decode(errors="replace").replace("\r\n", "\n")  # an older adbd answers through a terminal
