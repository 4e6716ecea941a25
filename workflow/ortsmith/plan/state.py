"""How a model with state goes from one step to the next."""

from typing import Self

from ortsmith.base.records import Record
from ortsmith.plan.conversion import ConversionFolder


class Feedback(Record):
    """An output that is an input of the next step."""

    output: str
    input: str
    grows: int | None = None
    """The axis that counts past tokens, and is empty at the start. Without one, the state starts as zeros."""
    once: bool = False
    """Only the first step gives it, and all later steps get that value, like the cache of an encoder's keys."""


class Stepping(Record):
    """Case 0 of the model is a first step. An input that is not named here stays as it is."""

    pairs: tuple[Feedback, ...]
    tokens: str | None = None
    """Integers, [batch, length]. After the first step it is [batch, 1]: the best of the last position's `logits`."""
    logits: str | None = None
    """The output, [batch, length, vocabulary] or [batch, vocabulary]. It is set whenever `tokens` is."""
    mask: str | None = None
    """[batch, past and new tokens]. Each step appends a 1 to every row."""
    positions: tuple[str, ...] = ()
    """Integers whose last axis runs over the new tokens. Each step keeps the last one, plus 1."""
    cache_flag: str | None = None
    """A boolean that is false while the cache is empty, and true from then on."""

    @classmethod
    def of(cls, conversion: ConversionFolder) -> Self | None:
        """None for a model without state."""
        return cls.read(conversion.stepping) if conversion.stepping.exists() else None
