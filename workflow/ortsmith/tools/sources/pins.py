"""The archives that the Debian origin is pinned to."""

import tomllib
from pathlib import Path
from typing import Self

from ortsmith.base.records import Record

PINS_FILE = Path(__file__).with_name("debian.toml")


class DebianArchive(Record):
    name: str
    file: str
    sha256: str
    patch: str | None = None

    @property
    def pool_path(self) -> str:
        package = self.file.partition("_")[0]
        return f"pool/main/{package[0]}/{package}/{self.file}"


class OptionalArchive(DebianArchive):
    group: str
    """Fetched only for a config that needs this group."""
    top_folders: int = 1
    """How many folders lie above its files."""


class DebianPins(Record):
    version: str
    deps_sha256: str
    archives: tuple[DebianArchive, ...]
    optional: tuple[OptionalArchive, ...]

    def of_group(self, group: str) -> list[OptionalArchive]:
        return [archive for archive in self.optional if archive.group == group]

    @classmethod
    def load(cls) -> Self:
        return cls.model_validate(tomllib.loads(PINS_FILE.read_text(encoding="utf-8")))
