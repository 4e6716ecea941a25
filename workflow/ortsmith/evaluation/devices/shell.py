"""Scripts and files over a link, each with proof that it arrived whole.

adb exits 0 when the device drops, so only a closing marker or a digest counts. It is SHA-1, as Android
has no sha256sum before API level 26.
"""

import re
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

from ortsmith.base.keys import file_digest
from ortsmith.base.processes import excerpt
from ortsmith.evaluation.devices.device import DeviceError
from ortsmith.evaluation.devices.links import SHORT_SECONDS, Link

MAX_LINE_BYTES = 700
"""Of a quoted script. An older adbd takes 1,024 bytes in all."""
SLOWEST_BYTES_PER_SECOND = 50_000


def seconds_for(size: int) -> float:
    return SHORT_SECONDS + size / SLOWEST_BYTES_PER_SECOND


@dataclass(frozen=True)
class Shell:
    link: Link
    where: str
    """How errors start, such as `devices.board`."""
    scratch: str | None = None
    """A folder on the device for scripts that are too long for a command line."""

    def attempt(self, script: str, seconds: float) -> tuple[int, str]:
        """The script's status and output. Raises TimeoutError after `seconds`."""
        if self.scratch and len(quote(script).encode()) > MAX_LINE_BYTES:
            with tempfile.NamedTemporaryFile() as file:
                Path(file.name).write_text(script, encoding="utf-8")
                self.push(Path(file.name), f"{self.scratch}/script")
            script = f". {quote(self.scratch)}/script"
        marker = uuid.uuid4().hex[:12]
        # The login shell may be any shell, and may print a greeting.
        said = self.link.shell(f"sh -c {quote(f'echo {marker}; ({script}) 2>&1; echo {marker} $?.')}", seconds)
        whole = re.search(rf"{marker}\n(.*){marker} (\d+)\.", said, re.DOTALL)
        if not whole:
            raise self._lost(said.replace(marker, ""))
        return int(whole[2]), whole[1]

    def run(self, script: str, failure: str, seconds: float = SHORT_SECONDS) -> str:
        with self._in_time():
            status, output = self.attempt(script, seconds)
        if status:
            raise DeviceError(f"{self.where}: {failure}\n{excerpt(output)}".strip())
        return output

    def push(self, local: Path, remote: str) -> None:
        with self._in_time():
            said = self.link.push(local, remote, seconds_for(local.stat().st_size))
        if not self.holds(remote, local):
            raise DeviceError(
                f"{self.where}: {local.name} did not arrive whole. Free some space on the device, or set `folder`.\n"
                + excerpt(said)
            )

    def holds(self, remote: str, local: Path) -> bool:
        script = f"[ ! -f {quote(remote)} ] || sha1sum < {quote(remote)}"
        # Never as a file, whose push would come back here.
        output = Shell(self.link, self.where).run(script, "cannot check a file.", seconds_for(local.stat().st_size))
        return output.startswith(file_digest(local, "sha1"))

    def pull(self, remote: str, local: Path) -> None:
        size, digest, *_ = self.run(
            f"wc -c < {quote(remote)} && sha1sum < {quote(remote)}", "cannot check a file."
        ).split()
        with self._in_time():
            said = self.link.pull(remote, local, seconds_for(int(size)))
        if not local.exists() or file_digest(local, "sha1") != digest:
            raise self._lost(said.strip() or "the results did not arrive whole")

    @contextmanager
    def _in_time(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError as error:
            raise self._lost(str(error)) from error

    def _lost(self, said: str) -> DeviceError:
        cause = excerpt(said.strip()) or "the connection closed"
        return DeviceError(f"{self.where}: the device is out of reach or was lost: {cause}\n{self.link.remedy}")
