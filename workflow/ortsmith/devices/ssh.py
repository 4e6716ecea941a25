"""A link through the user's own `ssh`, with their keys, known hosts and config."""

import shlex
import tempfile
from pathlib import Path

from ortsmith import files
from ortsmith.devices.link import SHORT_SECONDS, call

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
