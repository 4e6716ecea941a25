"""Finding the files that users name, and writing files so that a crash never leaves a partial one."""

import os
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ortsmith.base.errors import OrtsmithError, did_you_mean

SMALLEST_LINKED = 2**22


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


def link_or_copy(source: Path, destination: Path) -> None:
    """A large file takes its space once, where the file system has hard links."""
    with atomic_path(destination) as scratch:
        if source.stat().st_size >= SMALLEST_LINKED:
            with suppress(OSError):
                scratch.hardlink_to(source)
        if not scratch.exists():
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


def existing(path: Path, where: str) -> Path:
    if not os.path.exists(path):  # noqa: PTH110 - unlike Path.exists, it accepts any text
        if os.path.lexists(path):
            raise OrtsmithError(f"{where}: {path} is a broken link to {path.readlink()}.")
        neighbours = [str(other) for other in path.parent.iterdir()] if os.path.isdir(path.parent) else []  # noqa: PTH112
        hint = did_you_mean(str(path), neighbours) or " Paths are relative to the working directory."
        raise OrtsmithError(f"{where}: {path} does not exist.{hint}")
    return path


def existing_file(path: Path, where: str) -> Path:
    if not existing(path, where).is_file():
        raise OrtsmithError(f"{where}: {path} is not a file.")
    return path
