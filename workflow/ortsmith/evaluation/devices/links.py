"""Connections to other machines, through the user's own `adb` and `ssh`. Nothing that they report is trusted."""

import logging
import re
import shlex
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

from ortsmith.base import files
from ortsmith.base.processes import Command
from ortsmith.evaluation.devices.device import DeviceError

SHORT_SECONDS = 60
"""For a step that moves little data."""

OPTIONS = {
    "BatchMode": "yes",
    "ConnectTimeout": "15",
    "ServerAliveInterval": "10",
    "ServerAliveCountMax": "6",
    "ClearAllForwardings": "yes",
    "RemoteCommand": "none",
    "ControlMaster": "auto",
    "ControlPersist": "30",
}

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


def attached_serials() -> list[str]:
    """Includes offline and unauthorized devices, so that they fail instead of being passed over."""
    return sorted(re.findall(r"^(.+)\t", call(["adb", "devices"], SHORT_SECONDS), re.MULTILINE))


class AdbLink:
    def __init__(self, serial: str) -> None:
        self.remedy = f"Check that `adb devices` lists {serial} as `device`."
        self._adb = ["adb", "-s", serial]

    def shell(self, line: str, seconds: float) -> str:
        return call([*self._adb, "shell", line], seconds)

    def push(self, local: Path, remote: str, seconds: float) -> str:
        return call([*self._adb, "push", local.resolve(), remote], seconds)

    def pull(self, remote: str, local: Path, seconds: float) -> str:
        return call([*self._adb, "pull", remote, local.resolve()], seconds)

    def close(self) -> None:
        """The adb server is the user's, and stays."""


class SshLink:
    def __init__(self, destination: str) -> None:
        self.remedy = f"Check that `ssh {destination} true` works without asking anything."
        self._destination = destination
        # One login serves every step. Not in TMPDIR, which may be too long for a socket's path.
        self._socket = Path(tempfile.mkdtemp(prefix="ortsmith-", dir="/tmp")) / "ssh"

    def _ssh(self, *flags: str) -> list[str]:
        options = (f"-o{name}={value}" for name, value in OPTIONS.items())
        return ["ssh", "-T", "-S", str(self._socket), *options, *flags, "--", self._destination]

    def shell(self, line: str, seconds: float) -> str:
        return call([*self._ssh(), line], seconds)

    # Small boards often have neither scp nor sftp.
    def push(self, local: Path, remote: str, seconds: float) -> str:
        return call([*self._ssh(), f"cat > {shlex.quote(remote)}"], seconds, stdin=local)

    def pull(self, remote: str, local: Path, seconds: float) -> str:
        return call([*self._ssh(), f"cat {shlex.quote(remote)}"], seconds, stdout=local)

    def close(self) -> None:
        if self._socket.exists():
            call(self._ssh("-O", "exit"), SHORT_SECONDS)
        files.remove(self._socket.parent)
