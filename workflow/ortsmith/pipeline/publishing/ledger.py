"""The one way to write or remove a file in `results/` that users see.

A ledger lists one step's files with their digests. A file that no ledger lists is the user's, and is never touched.
A listed one that was edited is set aside if it can be made again, and otherwise becomes the user's.
"""

import logging
import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ortsmith.base import files, seals
from ortsmith.base.errors import OrtsmithError
from ortsmith.plan.results import Draft, Results

SHOWN_NAMES = 5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ledger:
    results: Results
    name: str
    can_restore: bool = True

    @classmethod
    def of_graphs(cls, results: Results) -> Self:
        return cls(results, "optimized")

    @classmethod
    def of_operators(cls, results: Results) -> Self:
        return cls(results, "operators")

    @classmethod
    def of_shipped(cls, results: Results, target: str) -> Self:
        return cls(results, target)

    @classmethod
    def of_bundles(cls, results: Results) -> Self:
        return cls(results, "bundles")

    @classmethod
    def of_source(cls, results: Results, target: str) -> Self:
        """The files of a source tree that no operator changes."""
        return cls(results, f"source-{target}")

    @classmethod
    def of_exclusion(cls, results: Results, target: str) -> Self:
        return cls(results, f"exclusion-{target}")

    @classmethod
    def of_benchmarks(cls, results: Results, target: str) -> Self:
        return cls(results, f"benchmarks-{target}", can_restore=False)

    @classmethod
    def of_reports(cls, results: Results) -> Self:
        return cls(results, "reports", can_restore=False)

    @property
    def records(self) -> list[Path]:
        """Two copies, since nothing else can tell whose a file is."""
        return [folder / f"{self.name}.json" for folder in self.results.ledgers]

    def listed(self) -> dict[str, str]:
        """Digests by path in `results/`."""
        return next((found for found in map(seals.read_json, self.records) if found is not None), {})

    def files(self) -> list[Path]:
        return [self.results.root / name for name in self.listed()]

    def edited(self) -> list[Path]:
        listed = self.listed()
        return [self.results.root / name for name, digest in self._found(listed).items() if digest != listed[name]]

    def is_whole(self) -> bool:
        listed = self.listed()
        return bool(listed) and self._found(listed) == listed

    def withdraw(self) -> None:
        self._publish({}, self.listed())

    @contextmanager
    def replacing(self) -> Iterator[Draft]:
        """If the block succeeds, its files take the place of all those listed."""
        with self._drafting() as draft:
            yield draft
            self._publish(self._drafted(draft), self.listed(), draft)

    @contextmanager
    def amending(self) -> Iterator[Draft]:
        """The other listed files stay."""
        with self._drafting() as draft:
            yield draft
            drafted = self._drafted(draft)
            self._publish(drafted, drafted.keys() & self.listed().keys(), draft)

    @contextmanager
    def _drafting(self) -> Iterator[Draft]:
        self.results.drafts.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.results.drafts) as folder:
            yield Draft(self.results.root, Path(folder))

    def _drafted(self, draft: Draft) -> dict[str, str]:
        return seals.digests(draft.folder, sorted(seals.names_below(draft.folder)))

    def _found(self, names: Iterable[str]) -> dict[str, str]:
        memo = self.results.work / "seen" / self.name
        return seals.digests(self.results.root, names, memo if self.results.work.exists() else None)

    def _publish(self, new: dict[str, str], replaced: Iterable[str], draft: Draft | None = None) -> None:
        """Removes, then lists, then adds. So wherever it is killed, no file of ours is left unlisted."""
        root, listed = self.results.root, self.listed()
        if not (listed or new):
            return
        found, old = self._found([*listed, *new]), set(replaced)
        edited = {name for name in old if found.get(name, listed[name]) != listed[name]}
        ours = old if self.can_restore else old - edited
        for name in new.keys() & found.keys() - ours:
            if found[name] != new[name]:
                raise in_the_way(root / name)
        set_aside(self.results, [root / name for name in sorted(edited & ours)], "edited after ortsmith wrote it")
        # The manifest goes first and comes last, as it vouches for the rest.
        for name in sorted(ours - edited, key=lambda name: not name.endswith("/manifest.json")):
            files.remove(root / name)
        for folder in sorted({folder for name in old for folder in Path(name).parents[:-1]}, reverse=True):
            with suppress(OSError):  # not empty
                (root / folder).rmdir()
        for record in reversed(self.records):
            seals.write_json(record, {name: digest for name, digest in listed.items() if name not in old} | new)
        for name in sorted(new, key=lambda name: name.endswith("/manifest.json")) if draft else ():
            assert draft
            _move(draft.folder / name, root / name)


def in_the_way(path: Path) -> OrtsmithError:
    return OrtsmithError(f"{path} would be overwritten, and it is not as ortsmith wrote it. Move or delete it.")


def set_aside(results: Results, paths: Iterable[Path], why: str) -> None:
    if not (present := list(filter(os.path.lexists, paths))):
        return
    results.set_aside.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=results.set_aside))
    for path in present:
        _move(path, folder / path.relative_to(results.root))
    names = ", ".join(map(str, present[:SHOWN_NAMES])) + ", ..." * (len(present) > SHOWN_NAMES)
    log.warning("%s: %s. Moved to %s, and restored if still needed.", names, why, results.set_aside / folder.name)


def _move(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, destination)
