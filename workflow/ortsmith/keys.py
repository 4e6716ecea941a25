"""Content digests. They, and never timestamps, decide what is rebuilt."""

import hashlib
import json
from pathlib import Path

from pydantic_core import to_jsonable_python

PACKAGE = Path(__file__).parent


def key_of(*parts: object) -> str:
    """A short digest of JSON-like values and records, for use in paths."""
    text = json.dumps(parts, sort_keys=True, default=to_jsonable_python)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def tree_digests(folder: Path) -> dict[str, str]:
    """The SHA-256 of every file below `folder`, by relative path."""
    files = sorted(path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix(): file_digest(path) for path in files}


def code_key(*parts: str) -> str:
    """A digest of the named files and folders of this package, so that new logic redoes its own work."""
    paths = [PACKAGE / part for part in parts]
    return key_of([tree_digests(path) if path.is_dir() else file_digest(path) for path in paths])
