"""Measuring the cache and removing what was compiled."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ortsmith.base import files, locks
from ortsmith.base.cache import Cache

DAY = 24 * 3600


@dataclass(frozen=True)
class Usage:
    size: int
    last_used: float

    @classmethod
    def of(cls, path: Path, seen: set[int] | None = None) -> "Usage":
        """Files whose inode is in `seen` are not counted again: environments are hard links into downloads."""
        seen = set() if seen is None else seen
        size, last_used = 0, 0.0
        # Plain strings, since making a Path takes longer than asking the system about it.
        below = (f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names)
        for file in (str(path), *below):
            with suppress(FileNotFoundError):  # a run may be writing here
                status = os.lstat(file)
                last_used = max(last_used, status.st_mtime)
                size += 0 if status.st_ino in seen else status.st_size
                seen.add(status.st_ino)
        return cls(size, last_used)


@dataclass(frozen=True)
class Pruned:
    path: Path
    size: int
    in_use: bool = False


def prune(cache: Cache, days: float, dry_run: bool = False) -> Iterator[Pruned]:
    """Removes the builds not used for `days`, and passes over those that a run has locked."""
    for path in sorted(cache.builds.glob("*/*")):
        # Removing a lock file would let two processes hold the lock.
        if path.suffix == ".lock":
            continue
        # Files being written have no lock of their own.
        spared_days = max(days, 1) if path.name.startswith(".partial-") else days
        usage = Usage.of(path)
        if spared_days and time.time() - usage.last_used < spared_days * DAY:
            continue
        try:
            with locks.locked(path, wait=False):
                if not dry_run:
                    _remove_at_once(path)
            yield Pruned(path, usage.size)
        except TimeoutError:
            yield Pruned(path, usage.size, in_use=True)


def _remove_at_once(path: Path) -> None:
    """A half-deleted folder could still look complete, so it first leaves its place."""
    doomed = path.with_name(f".pruned-{path.name}")
    files.remove(doomed)
    with suppress(FileNotFoundError):
        path.rename(doomed)
    files.remove(doomed)
