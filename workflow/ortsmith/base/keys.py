"""Content digests. They, and never timestamps, decide what is rebuilt."""

import hashlib
import json
import os
from pathlib import Path
from typing import Annotated

from pydantic import (
    Field,
)
from pydantic_core import to_jsonable_python

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


def key_of(*parts: object) -> str:
    """A short digest of JSON-like values and records, for use in paths."""
    text = json.dumps(parts, sort_keys=True, default=to_jsonable_python)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def files_below(folder: Path) -> list[Path]:
    """As a reader sees them: through links, but not round a link to a folder above."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        above = {os.path.realpath(each) for each in (here, *here.parents) if each.is_relative_to(folder)}
        folders[:] = [name for name in folders if name != "__pycache__" and os.path.realpath(here / name) not in above]
        found += filter(Path.is_file, map(here.joinpath, names))
    return sorted(found)


def tree_digests(folder: Path) -> dict[str, str]:
    """The SHA-256 of every file below `folder`, by relative path."""
    return {path.relative_to(folder).as_posix(): file_digest(path) for path in files_below(folder)}
