"""Looking for a finished runtime before compiling one."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ortsmith import files
from ortsmith.addresses import redacted
from ortsmith.plan import Plan
from ortsmith.sources.identity import is_locked_release
from ortsmith.store import entry
from ortsmith.store.shelves import FolderShelf, Shelf, shelf_at

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RuntimeStore:
    local: FolderShelf
    shared: Shelf | None = None
    push: bool = True
    accepts: Callable[[bytes], bool] = bool
    """Whether an intact entry is of the source that this project has locked."""

    @classmethod
    def of(cls, plan: Plan) -> Self:
        settings = plan.config.cache
        shared = shelf_at(settings.shared) if settings.shared else None

        def accepts(content: bytes) -> bool:
            return is_locked_release(plan, lambda: entry.source_of(content))

        return cls(FolderShelf(plan.cache.runtimes), shared, settings.push, accepts)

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
        from ortsmith import archives

        if not self.has(key):
            return False
        path = self.local.folder / _name(key)
        with files.locked(path):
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
        content = entry.pack(key, folder)
        self._keep(key, content)
        if self.shared and self.push:
            with _warning("write to"):
                self.shared.write(_name(key), content)

    def _keep(self, key: str, content: bytes) -> None:
        with files.locked(self.local.folder / _name(key)):
            self.local.write(_name(key), content)

    def _intact(self, shelf: Shelf, key: str) -> bytes | None:
        try:
            content = shelf.read(_name(key))
        except FileNotFoundError:
            return None
        if entry.is_intact(key, content):
            return content if self.accepts(content) else None
        log.warning("Ignoring a damaged copy of the cached runtime %s.", key)
        return None


def _name(key: str) -> str:
    return key + entry.SUFFIX


@contextmanager
def _warning(action: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each fsspec backend has errors of its own, and none should stop a build.
        log.warning(
            "Cannot %s the shared cache (`cache.shared`), so going on without it: %s", action, redacted(str(error))
        )
