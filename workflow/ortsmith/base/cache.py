"""Where the cache is, and what it holds."""

import os
from pathlib import Path

import platformdirs

from ortsmith.base.records import Record


class Cache(Record):
    """Shared between projects. Everything under `builds` is safe to delete.

    Its folders may be links to elsewhere. They are resolved, to match the paths that CMake records.
    """

    root: Path

    @classmethod
    def of_user(cls) -> "Cache":
        root = os.environ.get("ORTSMITH_CACHE") or platformdirs.user_cache_dir("ortsmith")
        return cls(root=Path(root).expanduser().resolve())

    @property
    def downloads(self) -> Path:
        return (self.root / "downloads").resolve()

    @property
    def envs(self) -> Path:
        return (self.root / "envs").resolve()

    @property
    def builds(self) -> Path:
        return (self.root / "builds").resolve()

    @property
    def memos(self) -> Path:
        """The digests of the user's own tools."""
        return self.builds / "memos"

    @property
    def runtimes(self) -> Path:
        return self.builds / "runtimes"

    @property
    def objects(self) -> Path:
        """One folder per configured build: its CMake files and compiled objects."""
        return self.builds / "objects"
