"""A model's training files, and what preparing and verifying them records."""

from dataclasses import dataclass
from pathlib import Path

from ortsmith.base.records import Record
from ortsmith.plan.conversion import GraphNeeds


@dataclass(frozen=True)
class TrainingFolder:
    """A model's training files: in the work folder, or as they are shipped, which is `artifacts` alone."""

    folder: Path

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint"

    @property
    def graphs(self) -> list[Path]:
        """In the order that a training session takes them."""
        return [self.folder / f"{name}.ort" for name in ("training", "eval", "optimizer")]

    @property
    def artifacts(self) -> list[Path]:
        return [self.checkpoint, *self.graphs]

    @property
    def record(self) -> Path:
        """A `PreparedTraining`, written last."""
        return self.folder / "prepared.json"

    def batch(self, number: int) -> Path:
        return self.folder / "batches" / f"{number}.inputs"

    @property
    def batches(self) -> list[Path]:
        return sorted(self.batch(0).parent.glob("*.inputs"), key=lambda path: int(path.stem))


class Course(Record):
    """The losses of a run."""

    steps: tuple[float, ...]
    before: tuple[float, ...]
    """The eval graph's, on each batch."""
    after: tuple[float, ...]

    @property
    def in_order(self) -> tuple[float, ...]:
        return (*self.before, *self.steps, *self.after)


class PreparedTraining(Record):
    inputs: tuple[str, ...]
    """In the order that a step takes them, which is also that of the stored batches."""
    trainable: tuple[str, ...]
    expected: Course
    """The stock wheel's, in one uninterrupted run."""
    needs: GraphNeeds


class TrainingVerdict(Record):
    inputs: tuple[str, ...]
    """In the order that a step takes them."""
    trainable: tuple[str, ...]
    steps: int
    resumed_at: int
    """The step at which a new process took over from a saved checkpoint."""
    loss_before: float
    loss_after: float
    """Both are the device's mean over the batches."""
    max_relative_error: float
    """Of any loss, from the stock wheel's."""

    def __str__(self) -> str:
        return f"loss {self.loss_before:.3g} to {self.loss_after:.3g} in {self.steps} steps, as on the stock wheel"
