"""Looking for a finished runtime before compiling one.

An entry is a sealed tar file. Being one file, it is written atomically on object stores too, and keeps its executable
bits through any copy.
"""

import io
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ortsmith.base import files, locks, seals
from ortsmith.base.addresses import redacted
from ortsmith.plan.plan import Plan
from ortsmith.plan.runtime import Runtime, RuntimeFolder
from ortsmith.runtime.store.backends import Backend, FolderBackend, backend_at
from ortsmith.tools.sources.identity import is_locked_release

SUFFIX = ".tar"

log = logging.getLogger(__name__)


def _pack(key: str, folder: Path) -> bytes:
    import tarfile  # planning only checks entries

    def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        tar.add(folder.resolve(), arcname=".", filter=anonymous)
    return seals.sealed(buffer.getvalue(), key)


def _is_intact(key: str, entry: bytes) -> bool:
    return seals.unsealed(entry, key) is not None


def _source_of(entry: bytes) -> dict[str, str]:
    import tarfile

    with tarfile.open(fileobj=io.BytesIO(entry)) as tar:
        record = tar.extractfile(f"./{RuntimeFolder(Path()).record}")
        assert record
        return Runtime.model_validate_json(record.read()).source


@dataclass(frozen=True)
class RuntimeStore:
    local: FolderBackend
    shared: Backend | None = None
    push: bool = True
    accepts: Callable[[bytes], bool] = bool
    """Whether an intact entry is of the source that this project has locked."""

    @classmethod
    def of(cls, plan: Plan) -> Self:
        settings = plan.config.cache
        shared = backend_at(settings.shared) if settings.shared else None

        def accepts(content: bytes) -> bool:
            return is_locked_release(plan, lambda: _source_of(content))

        return cls(FolderBackend(plan.cache.runtimes), shared, settings.push, accepts)

    def has(self, key: str) -> bool:
        """Whether an intact entry exists. A shared one is copied here, so it cannot vanish before it is restored."""
        if self._intact(self.local, key):
            return True
        content = None
        if self.shared:
            with _warning("read"):
                content = self._intact(self.shared, key)
        if content:
            self._keep(key, content)
        return bool(content)

    def restore(self, key: str, destination: Path) -> bool:
        """Replaces `destination` with the stored folder, if there is one."""
        from ortsmith.base import archives

        if not self.has(key):
            return False
        path = self.local.folder / _name(key)
        with locks.locked(path):
            if not (content := self._intact(self.local, key)):
                return False
            with files.atomic_path(destination) as scratch:
                archives.unpack(path, scratch, f"the cached runtime {path}")
                files.remove(destination)
            with suppress(PermissionError):
                path.touch()  # Pruning goes by last use.
        if self.shared and self.push:
            with _warning("write to"):
                if not self._intact(self.shared, key):
                    self.shared.write(_name(key), content)
        return True

    def save(self, key: str, folder: Path) -> None:
        content = _pack(key, folder)
        self._keep(key, content)
        if self.shared and self.push:
            with _warning("write to"):
                self.shared.write(_name(key), content)

    def _keep(self, key: str, content: bytes) -> None:
        with locks.locked(self.local.folder / _name(key)):
            self.local.write(_name(key), content)

    def _intact(self, backend: Backend, key: str) -> bytes | None:
        try:
            content = backend.read(_name(key))
        except FileNotFoundError:
            return None
        if _is_intact(key, content):
            return content if self.accepts(content) else None
        log.warning("Ignoring a damaged copy of the cached runtime %s.", key)
        return None


def _name(key: str) -> str:
    return key + SUFFIX


@contextmanager
def _warning(action: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each fsspec backend has errors of its own, and none should stop a build.
        log.warning(
            "Cannot %s the shared cache (`cache.shared`), so going on without it: %s", action, redacted(str(error))
        )
