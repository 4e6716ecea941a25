"""The `scenarios` of a model."""

from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, model_validator

from ortsmith.config.settings import LocalPath, Settings


class ScenarioSettings(Settings):
    """Inputs to [time](timings.md#scenarios) a model on. Without `shapes` or `samples`, they are the model's own."""

    shapes: dict[str, tuple[NonNegativeInt, ...]] = {}
    """Shapes of generated inputs, by input name."""
    samples: LocalPath | None = None
    """Real inputs, in any form that a model's `samples` takes. The first is timed."""
    context: Annotated[int, Field(ge=1, le=131_072)] | None = None
    """For a model that generates tokens: how many the prompt has. By default, as many as the inputs have."""
    new_tokens: Annotated[int, Field(ge=1, le=4096)] = 32
    """How many steps follow the prompt, unless the model's context ends before."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.shapes and self.samples:
            raise ValueError("give either `shapes` or `samples`")
        return self


Scenarios = Annotated[dict[Annotated[str, Field(min_length=1)], ScenarioSettings], Field(max_length=32)]
