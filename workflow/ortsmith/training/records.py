"""What preparing, verifying and timing a model's training leave behind."""

from ortsmith.outcomes import GraphNeeds
from ortsmith.record import Record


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
