"""Writing files so that a crash never leaves a partial one that counts as done."""

import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yields a scratch path, for a file or a new folder, that becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        remove(scratch)


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)


def copy(source: Path, destination: Path) -> None:
    with atomic_path(destination) as scratch:
        shutil.copy(source, scratch)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def keep_only(folder: Path, names: Collection[str]) -> None:
    """Removes every other entry of a folder that ortsmith owns."""
    for entry in list(folder.glob("*")):
        if entry.name not in names:
            remove(entry)


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[None]:
    """Keeps other processes away from `path`. The system frees the lock if its holder dies.

    Without `wait`, raises TimeoutError if another process holds it.
    """
    from filelock import FileLock  # slow to import, and planning never locks

    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f"{path.name}.lock"), blocking=wait):
        yield
