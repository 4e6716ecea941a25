"""Which files in a public folder are ours. Only those are ever removed."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ortsmith import files
from ortsmith.layout import Layout


@dataclass(frozen=True)
class Ledger:
    root: Path
    record: Path
    folders: tuple[Path, ...]
    """Removed when they are left empty."""

    @classmethod
    def of_shipped(cls, layout: Layout, target: str) -> Self:
        folders = (layout.shipped(target).folder, layout.symbols(target).parent)
        return cls(layout.root, layout.ledgers / f"{target}.json", folders)

    @classmethod
    def of_aar(cls, layout: Layout) -> Self:
        return cls(layout.root, layout.ledgers / "aar.json", (layout.aar.parent,))

    @classmethod
    def of_graphs(cls, layout: Layout) -> Self:
        return cls(layout.root, layout.ledgers / "optimized.json", ())

    def files(self) -> list[Path]:
        names = json.loads(self.record.read_bytes()) if self.record.exists() else []
        return [self.root / name for name in names]

    def is_whole(self) -> bool:
        return all(path.exists() for path in self.files())

    def replace(self, paths: Iterable[Path]) -> None:
        """Removes the listed files and lists `paths`. Call before writing them, so that a crash orphans none."""
        listed = self.files()
        for path in listed:
            path.unlink(missing_ok=True)
        for parent in sorted({parent for path in listed for parent in path.parents}, reverse=True):
            if any(map(parent.is_relative_to, self.folders)):
                with suppress(OSError):  # not empty
                    parent.rmdir()
        files.write_text(self.record, json.dumps([str(path.relative_to(self.root)) for path in paths]))
