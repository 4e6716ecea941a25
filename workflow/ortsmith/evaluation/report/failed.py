"""What the reports say of a run that failed."""

from collections import Counter
from typing import Literal

from ortsmith.base.records import Record


class ModelState(Record):
    name: str
    status: Literal["failed", "converted", "not run"]
    cause: str | None = None


class FailedRun(Record):
    errors: tuple[str, ...]
    """Those that are not the `cause` of one of `models`."""
    unbuilt: tuple[str, ...]
    """The targets that got no shipped folder. One that is there is an earlier run's."""
    models: dict[str, ModelState]
    """By slug: how far each got. Empty once a target was built, since that has their verdicts."""

    @property
    def warning(self) -> str:
        unbuilt = f" It built nothing for {', '.join(self.unbuilt)}." if self.unbuilt else ""
        return f"This run failed, so do not ship its results.{unbuilt}"

    @property
    def tally(self) -> str:
        counts = Counter(model.status for model in self.models.values())
        return f"Models: {', '.join(f'{count} {status}' for status, count in counts.items())}." if counts else ""
