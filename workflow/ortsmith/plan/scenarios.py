"""The inputs that a converted model is timed on."""

from collections.abc import Collection, Mapping
from pathlib import Path

from ortsmith.base.records import Record
from ortsmith.plan.conversion import ConversionFolder

NAMED_TOGETHER = 3


class Decoding(Record):
    """A prompt and the steps after it, for the runner's own loop."""

    context: int
    """The prompt's tokens, with any that the cache starts with."""
    is_guessed: bool
    carried: dict[str, str]
    """By input, the output that feeds it."""
    steps: tuple[Path, ...]


class TimedInputs(Record):
    """One scenario. Its files are named from the conversion's folder."""

    name: str | None = None
    """None for a model that names no scenario."""
    file: Path
    inputs: dict[str, str]
    """The type and shape of each."""
    guessed: tuple[str, ...] = ()
    """The inputs with a size that neither the model nor its settings give."""
    decoding: Decoding | None = None

    def files(self, conversion: ConversionFolder) -> list[Path]:
        """`file`, and then the steps."""
        return [conversion.folder / path for path in (self.file, *(self.decoding.steps if self.decoding else ()))]


class Scenarios(Record):
    scenarios: tuple[TimedInputs, ...]
    """The first is the headline's, and what `auto` times."""

    @classmethod
    def of(cls, conversion: ConversionFolder) -> tuple[TimedInputs, ...]:
        return cls.read(conversion.scenarios).scenarios


def describe_inputs(inputs: Mapping[str, str], guessed: Collection[str]) -> str:
    """Such as `ids, mask int64[1, 32] (guessed); sr int64[]`. A cache's many tensors are counted."""
    alike: dict[str, list[str]] = {}
    for name, shape in inputs.items():
        alike.setdefault(f"{shape} (guessed)" if name in guessed else shape, []).append(name)
    groups = (
        f"{', '.join(names) if len(names) <= NAMED_TOGETHER else f'{names[0]} and {len(names) - 1} more'} {shape}"
        for shape, names in alike.items()
    )
    return "; ".join(groups) or "no inputs"
