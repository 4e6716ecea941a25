"""Runs the original model, to learn what every runtime must answer."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ortsmith.base.isolation import Stopped, TimedOut, isolated
from ortsmith.models.cases.generate import SIZINGS, Generator, Shapes
from ortsmith.models.cases.interface import check_outputs
from ortsmith.models.cases.runs import HEAVY_BYTES, Values, bytes_in, is_finite
from ortsmith.models.cases.samples import Sample
from ortsmith.models.cases.stepper import Stepper
from ortsmith.models.cases.values import Tensor, Value, shape_of
from ortsmith.models.graph.onnx_file import OnnxFile
from ortsmith.models.graph.sessions import reason
from ortsmith.models.ort.conversion import open_original

# The batch size of each generated case.
BATCHES = (1, 2, 1)
GIVEN_SECONDS, GENERATED_SECONDS = 3600, 30
BYTES_PER_SECOND = 2_000_000
"""A larger model gets longer."""


@dataclass(frozen=True)
class Case:
    inputs: dict[str, Value]
    expected: dict[str, Value]
    labels: Tensor | None = None
    later: Sequence[dict[str, Value]] = ()
    """For a model with state: the inputs that change at each further step, unless its own outputs decide them."""


def given_cases(file: OnnxFile, samples: Iterable[Sample], session: Any = None) -> Iterator[Case]:
    session = session or open_reference(file)
    for sample in samples:
        try:
            case = _run(session, sample.inputs, GIVEN_SECONDS)
        except (RuntimeError, Stopped) as error:
            raise file.error(
                f"the original model fails on {sample.path}: {reason(error)}.\nFix the samples."
            ) from error
        yield replace(case, labels=sample.labels, later=sample.later)


def generated_cases(
    file: OnnxFile, shapes: Shapes, session: Any = None, stepper: Stepper | None = None
) -> Iterator[Case]:
    search = _Search(session or open_reference(file), Generator(file, shapes), stepper)
    first = next(((sizing, case) for sizing in SIZINGS if (case := search.attempt(search.shapes(sizing), 0))), None)
    if first is None:
        raise file.error(
            f"the original model fails on generated inputs {search.first_failure}.\n"
            "Set `shapes` if the sizes are at fault, or give real inputs as `samples`."
        )
    sizing, case = first
    yield case
    batches = BATCHES[-1:] if bytes_in(case.expected) > HEAVY_BYTES else BATCHES[1:]
    for number, batch in enumerate(batches if file.inputs else (), 1):
        # Many models declare a dynamic batch and take only one row.
        wider = search.attempt(search.shapes(replace(sizing, batch=batch)), number)
        if later := wider or search.attempt(search.shapes(sizing), number):
            yield later


class _Search:
    def __init__(self, session: Any, generator: Generator, stepper: Stepper | None) -> None:
        self.stepper = stepper
        self.session = session
        self.generator = generator
        self.shapes = generator.shapes_for
        self.first_failure = ""

    def attempt(self, shapes: Shapes, number: int) -> Case | None:
        """A case that runs, with finite outputs if there is one."""
        found = None
        for tame in (False, True):
            inputs, later = self._draw(shapes, number, tame)
            try:
                found = _run(self.session, inputs, GENERATED_SECONDS + self.generator.file.bytes / BYTES_PER_SECOND)
            except TimedOut as error:
                raise self.generator.file.error(
                    f"on generated inputs, the original model ran and {error}. Give real inputs as `samples`."
                ) from error
            except (RuntimeError, Stopped) as error:
                sizes = ", ".join(f"{name} {list(shape_of(value))}" for name, value in inputs.items())
                self.first_failure = self.first_failure or f"({sizes}): {reason(error)}"
            else:
                found = replace(found, later=later)
                if is_finite(found.expected):
                    break
        return found

    def _draw(self, shapes: Shapes, number: int, tame: bool) -> tuple[Values, list[Values]]:
        inputs, stepper = self.generator.draw(shapes, number, tame), self.stepper
        if not stepper:
            return inputs, []
        free = {name: value for name, value in inputs.items() if name not in stepper.supplied}
        # A stream brings new data at each step, while a decoder gets its own tokens.
        streamed = [name for name, x in free.items() if getattr(x, "size", 0) > 1 and not stepper.stepping.tokens]
        draws = (self.generator.draw(shapes, number + len(BATCHES) * step, tame) for step in range(1, stepper.steps))
        later = [{name: drawn[name] for name in streamed} for drawn in draws] if streamed else []
        return stepper.begin(free, self.generator.shapes, self.generator.named_sizes), later


def open_reference(file: OnnxFile) -> Any:
    session = open_original(file)
    check_outputs(file)
    return session


def _run(session: Any, inputs: dict[str, Value], seconds: float) -> Case:
    names = [output.name for output in session.get_outputs()]
    return Case(inputs, dict(zip(names, isolated(lambda: session.run(None, inputs), seconds), strict=True)))
