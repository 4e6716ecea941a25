"""Cached files that are checked whenever they are used, and made again if they are damaged."""

import hashlib
import json
import logging
import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ortsmith.base import disks, files, locks
from ortsmith.base.keys import file_digest, files_below, key_of

SEAL_BYTES = 64
SETTLING_NS = 20_000_000
"""A file this new could change again within the same tick of the file system's clock."""

log = logging.getLogger(__name__)

SEAL, MEMO = ".seal", ".seen"


def sealed(content: bytes, key: str = "") -> bytes:
    """Followed by a digest of itself and the key."""
    return content + hashlib.sha256(key.encode() + content).hexdigest().encode()


def unsealed(data: bytes, key: str = "") -> bytes | None:
    return content if sealed(content := data[:-SEAL_BYTES], key) == data else None


def write_json(path: Path, value: object) -> None:
    files.write_bytes(path, sealed(f"{json.dumps(value)}\n".encode()))


def read_json(path: Path) -> Any:
    """None if the file is missing or damaged."""
    try:
        return json.loads(unsealed(path.read_bytes()) or b"null")
    except (FileNotFoundError, NotADirectoryError):
        return None


def names_below(folder: Path) -> Iterator[str]:
    """Of files and links."""
    for parent, folders, names in os.walk(folder):
        prefix = f"{parent[len(str(folder)) :]}/".replace(os.sep, "/").lstrip("/")
        links = (name for name in folders if Path(parent, name).is_symlink())
        yield from (prefix + name for name in (*names, *links))


def digests(root: Path, names: Iterable[str], memo: Path | None = None) -> dict[str, str]:
    """Of those that exist. `memo` spares reading a file whose inode has not changed since the last time."""
    known, seen = (memo and read_json(memo)) or {}, {}
    settled, start = time.time_ns() - SETTLING_NS, f"{root}/"
    for name in names:
        try:
            status = os.lstat(start + name)
        except (FileNotFoundError, NotADirectoryError):
            continue
        state = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        if (entry := known.get(name)) is None or entry[0] != state:
            entry = [state if status.st_ctime_ns < settled else "", _digest(root / name, status.st_mode)]
        seen[name] = entry
    if memo and seen != known:
        with suppress(OSError):  # a read-only cache
            write_json(memo, seen)
    return {name: digest for name, (_, digest) in seen.items()}


def _digest(path: Path, mode: int) -> str:
    if stat.S_ISLNK(mode):
        return f"link to {path.readlink()}"
    return file_digest(path) + ("+x" if mode & stat.S_IXUSR else "") if stat.S_ISREG(mode) else "not a file"


def installation_key(root: Path, paths: Iterable[Path], memos: Path) -> str:
    """Of the user's own tools: files and folders in or beside `root`, too large to read at every start."""
    found = [file for path in paths if path.exists() for file in (files_below(path) if path.is_dir() else [path])]
    real = [os.path.realpath(file) for file in found]
    known = digests(Path("/"), real, memos / key_of(root.absolute(), real))
    return key_of([(file.name, known[path]) for file, path in zip(found, real, strict=True)])


def seal(folder: Path) -> str:
    """Records what the folder holds, and returns a key of that. Files added later are not looked at."""
    held = digests(folder, sorted(set(names_below(folder)) - {SEAL, MEMO}), folder / MEMO)
    write_json(folder / SEAL, held)
    return key_of(held)


def is_sealed(folder: Path) -> bool:
    return (folder / SEAL).exists()


def is_intact(folder: Path) -> bool:
    if (held := read_json(folder / SEAL)) is None:
        return False
    if (found := digests(folder, held, folder / MEMO)) == held:
        return True
    changed = [name for name in held if found.get(name) != held[name]]
    if not all(name.endswith(".pyc") for name in changed):
        return False
    # Python rewrites these by itself, and makes them again if they are gone.
    with suppress(OSError):
        for name in changed:
            files.remove(folder / name)
        write_json(folder / SEAL, {name: held[name] for name in held.keys() - changed})
    return True


def ensure_folder(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Fills `folder` once, however many processes ask. In place, because tools record their own paths."""
    if not is_intact(folder):
        with locks.locked(folder):
            if not is_intact(folder):
                _discard(folder)
                folder.mkdir()
                with disks.room_checked(folder):
                    fill(folder)
                seal(folder)
    return folder


def ensure_tree(pointer: Path, fill: Callable[[Path], None], fits: Callable[[Path], bool] = bool) -> Path:
    """A folder named by its content, so that what was compiled from it outlives a change in how it is made."""

    def current() -> Path | None:
        name = read_json(pointer)
        return tree if name and is_intact(tree := pointer.with_name(name)) and fits(tree) else None

    if tree := current():
        return tree
    with locks.locked(pointer):
        if tree := current():
            return tree
        scratch = pointer.with_suffix(".partial")
        files.remove(scratch)
        scratch.mkdir()
        fill(scratch)
        tree = pointer.with_name(seal(scratch))
        with locks.locked(tree):
            if not is_intact(tree):
                _discard(tree)
                scratch.rename(tree)
        files.remove(scratch)
        write_json(pointer, tree.name)
    return tree


def ensure_file(path: Path, make: Callable[[Path], None]) -> Path:
    """The caller keeps other processes away."""
    recorded = path.with_name(f"{path.name}{SEAL}")
    if not (path.is_file() and read_json(recorded) == file_digest(path)):
        path.parent.mkdir(parents=True, exist_ok=True)
        files.remove(path)
        make(path)
        write_json(recorded, file_digest(path))
    return path


def _discard(folder: Path) -> None:
    if is_sealed(folder):
        log.warning("%s is damaged, so it is made again.", folder)
    files.remove(folder)
