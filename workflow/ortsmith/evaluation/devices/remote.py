"""An Android device, or another Linux machine. It needs a POSIX shell and a few tools that BusyBox and toybox have."""

import logging
import re
import signal
import tempfile
import threading
import time
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from shlex import join, quote
from typing import Self

from ortsmith.base import archives
from ortsmith.base.keys import key_of
from ortsmith.base.processes import Command
from ortsmith.evaluation.devices.android import AndroidSystem, read_state
from ortsmith.evaluation.devices.device import DeviceError, Exit
from ortsmith.evaluation.devices.sensors import Hardware, State
from ortsmith.evaluation.devices.shell import Shell

OWN_FOLDER = "ortsmith-device"
SHELL_SIGNAL_BASE = 128
# A process id outlives its process, so it counts only while that process works in the run's folder.
STOP = (
    'for r in jobs/*; do p=$(cat "$r/pid" 2>/dev/null) && [ "/proc/$p/cwd" -ef "$r/out" ] && kill -9 "$p"; done; true'
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Traits:
    system: object
    """Goes into the fingerprint."""
    android: AndroidSystem | None
    emulated: bool


class RemoteDevice:
    """Keeps copies in `files/`, how long each took in `times/`, and what a job makes in `jobs/`."""

    def __init__(self, name: str, shell: Shell, root: str, traits: Traits) -> None:
        self.name = name
        self.emulated = traits.emulated
        self._root = root
        self._job = f"{root}/jobs/{uuid.uuid4().hex[:12]}"
        self._shell = replace(shell, scratch=self._job)
        self._traits = traits
        self._sent: set[tuple[Path, int, int]] = set()
        self._busy = threading.Lock()

    @classmethod
    @contextmanager
    def opened(cls, name: str, shell: Shell, folder: str, traits: Traits, kept: Collection[Path]) -> Iterator[Self]:
        """Removes what earlier jobs left, except the copies of `kept`."""
        base = f'"${{HOME:-/tmp}}"{quote(folder[1:])}' if re.match("~(/|$)", folder) else quote(folder or ".")
        own = f"{base}/{OWN_FOLDER}"
        failure = f"cannot write to {folder} on the device. Set `folder` to one that it can write to."
        listing = shell.run(f"mkdir -p -- {own}/files {own}/times && CDPATH= cd -- {own} && pwd && ls files", failure)
        root, *copies = listing.splitlines()
        device = cls(name, shell, root, traits)
        shell.run(f"cd {quote(root)} && {{ {STOP}; }} && rm -rf jobs && mkdir -p {quote(device._job)}", failure)
        try:
            if outdated := set(copies) - set(map(_copy_name, kept)):
                paths = (f"{part}/{copy}" for copy in sorted(outdated) for part in ("files", "times"))
                device._run(f"rm -f {join(paths)}", failure)
            yield device
        finally:
            with suppress(DeviceError):  # the next job clears up after a lost device
                shell.run(f"cd {quote(root)} && {{ {STOP}; }} && rm -rf jobs", "cannot clean up.")

    @property
    def fingerprint(self) -> str:
        return key_of(self.hardware(), self._traits.system)

    def hardware(self) -> Hardware:
        hardware, android = Hardware.of(self), self._traits.android
        return hardware.model_copy(update={"model": android.model}) if android else hardware

    def state(self) -> State:
        return State.model_validate(read_state(self._shell)) if self._traits.android else State.of(self)

    def read(self, *patterns: str) -> dict[str, str]:
        marker = uuid.uuid4().hex[:12]
        script = (
            f'for f in {" ".join(patterns)}; do [ -r "$f" ] && echo "{marker}$f" && cat "$f" 2>/dev/null; done; true'
        )
        entries = (entry.partition("\n") for entry in self._run(script, "cannot read its state.").split(marker)[1:])
        return {path: text for path, _, text in entries}

    def transfer_seconds(self, file: Path) -> float | None:
        noted = self._run(f"cat times/{_copy_name(file)} 2>/dev/null; true", "cannot read a file.").strip()
        return float(noted) if re.fullmatch(r"\d+\.\d+", noted) else None

    def execute(self, command: Command, folder: Path, seconds: float) -> Exit:
        with self._busy:
            words = [self._send(word) if isinstance(word, Path) else word for word in command]
            enter = f"cd {quote(self._job)} && rm -rf out && mkdir out && cd out || exit"
            script = f"{enter}; ORT_DISABLE_TELEMETRY=1 {join(words)} & echo $! > ../pid; wait $!"
            try:
                status, output = self._shell.attempt(script, seconds)
            except TimeoutError:
                self._run(STOP, "cannot stop a program.")
                return Exit.stopped(seconds)
            self._fetch_results(folder)
        for word, sent in zip(command, words, strict=True):
            if isinstance(word, Path):
                output = output.replace(sent, word.name)
        if status in (126, 127) and not any(folder.iterdir()):
            return Exit("could not start", f"{output.strip()}\nThe device's `folder` must allow running programs.")
        killed_by = status - SHELL_SIGNAL_BASE
        return Exit.with_status(-killed_by if killed_by in signal.valid_signals() else status, output)

    def _run(self, script: str, failure: str) -> str:
        return self._shell.run(f"cd {quote(self._root)} && {{ {script}; }}", failure)

    def _send(self, file: Path) -> str:
        """Returns the path of an exact copy, as a running program sees it."""
        name, status = _copy_name(file), file.stat()
        version = (file, status.st_size, status.st_mtime_ns)
        if version not in self._sent:
            remote = f"{self._root}/files/{name}"
            note = "true"
            if not self._shell.holds(remote, file):
                log.debug("Pushing %s to %s", file, self.name)
                start = time.monotonic()
                self._shell.push(file, remote)
                note = f"echo {time.monotonic() - start:.6f} > times/{name}"
            self._run(f"chmod 700 files/{name} && {note}", f"cannot keep {file.name}.")
            self._sent.add(version)
        return f"../../../files/{name}"

    def _fetch_results(self, folder: Path) -> None:
        self._run(f"cd {quote(self._job)}/out && tar -cf ../out.tar .", "cannot pack the results. Is its disk full?")
        with tempfile.TemporaryDirectory(prefix="ortsmith-") as scratch:
            archive = Path(scratch) / "out.tar"
            self._shell.pull(f"{self._job}/out.tar", archive)
            archives.unpack(archive, folder, f"the results from {self.name}")


def _copy_name(file: Path) -> str:
    """Safe in a shell. It follows the path below the project, so that another checkout finds the same copies."""
    return f"{key_of(file)[:12]}-{re.sub(r'[^A-Za-z0-9_.]', '_', file.name)[-60:]}"
