"""How far a model's outputs may be from the original's."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from ortsmith.config.functions import UserFunction
from ortsmith.config.settings import Settings

Fraction = Annotated[float, Field(ge=0, le=1)]


class OutputTolerance(Settings):
    """The limits of one output."""

    rtol: NonNegativeFloat | None = None
    """Allowed error of each element, relative to the expected value."""
    atol: NonNegativeFloat | None = None
    """Allowed absolute error of each element."""
    min_cosine: Fraction | None = None
    """Lowest cosine similarity of each floating-point output."""
    min_top1_agreement: Fraction | None = None
    """Lowest share of rows whose largest element stays the same."""
    min_top_k_agreement: Fraction | None = None
    """Lowest share of each row's `top_k` largest elements that stay among them."""
    top_k: PositiveInt = 5
    """For `min_top_k_agreement`."""
    max_kl_divergence: NonNegativeFloat | None = None
    """Largest mean KL divergence from the original's rows of logits or probabilities, in nats."""

    @property
    def has_limits(self) -> bool:
        return any(getattr(self, name) is not None for name in OutputTolerance.model_fields if name != "top_k")


class Boxes(Settings):
    """Matches a detector's boxes with the original's, whatever their number and order."""

    output: str
    """The output with a row for each box."""
    first_column: NonNegativeInt = 0
    """Where a row's four coordinates start."""
    format: Literal["corners", "center"] = "corners"
    """Two opposite corners, or the center with the width and height."""
    classes: NonNegativeInt | str | None = None
    """The column or the output with each box's class. Only boxes of one class match."""
    scores: NonNegativeInt | str | None = None
    """The column or the output with each box's score."""
    min_score: float = 0.25
    """With `scores`, a box below this needs no match."""
    min_iou: Annotated[float, Field(gt=0, le=1)] = 0.5
    """The intersection over union at which two boxes match."""
    min_matched: Fraction = 0.9
    """Lowest share of both models' boxes that have a match, over all cases."""

    @property
    def outputs(self) -> list[str]:
        return [each for each in (self.output, self.classes, self.scores) if isinstance(each, str)]


class Metric(Settings):
    """A measure of your own. Its mean over all cases must be within the limits."""

    function: UserFunction
    """`file.py:name`. It gets one case's outputs and the original's, each a `dict` of arrays, and returns a number."""
    min: float | None = None
    """The lowest mean."""
    max: float | None = None
    """The highest mean."""

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("give `min` or `max`")
        return self


class Tolerance(OutputTolerance):
    """How far outputs may be from the original model's. Every limit that is set must hold."""

    min_accuracy: Fraction | None = None
    """Lowest share of rows where the model's first output gives the class in the samples' `labels` array."""
    outputs: dict[str, OutputTolerance | Literal["any"]] = {}
    """In place of the limits above, by an output's name, in which `*` stands for any text. `any` sets it free."""
    boxes: Boxes | None = None
    metric: Metric | None = None

    @property
    def judges_the_task(self) -> bool:
        return self.min_accuracy is not None or bool(self.boxes or self.metric)

    @property
    def is_set(self) -> bool:
        own = (each for each in self.outputs.values() if each != "any")
        return self.judges_the_task or any(each.has_limits for each in (self, *own))
