"""Runs the original model, to learn what every runtime must answer."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from ortsmith.base.isolation import Stopped, TimedOut, isolated
from ortsmith.models.cases.generate import SIZINGS, Generator, Shapes
from ortsmith.models.cases.interface import check_outputs
from ortsmith.models.cases.runs import is_finite
from ortsmith.models.cases.samples import Sample
from ortsmith.models.cases.values import Tensor, Value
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


def given_cases(file: OnnxFile, samples: Iterable[Sample]) -> Iterator[Case]:
    session = _open(file)
    for sample in samples:
        try:
            case = _run(session, sample.inputs, GIVEN_SECONDS)
        except (RuntimeError, Stopped) as error:
            raise file.error(
                f"the original model fails on {sample.path}: {reason(error)}.\nFix the samples."
            ) from error
        yield replace(case, labels=sample.labels)


def generated_cases(file: OnnxFile, shapes: Shapes) -> Iterator[Case]:
    session = _open(file)
    search = _Search(session, Generator(file, shapes))
    first = next(((sizing, case) for sizing in SIZINGS if (case := search.attempt(search.shapes(sizing), 0))), None)
    if first is None:
        raise file.error(
            f"the original model fails on generated inputs {search.first_failure}.\n"
            "Set `shapes` if the sizes are at fault, or give real inputs as `samples`."
        )
    sizing, case = first
    yield case
    for number, batch in enumerate(BATCHES[1:] if file.inputs else (), 1):
        # Many models declare a dynamic batch and take only one row.
        wider = search.attempt(search.shapes(replace(sizing, batch=batch)), number)
        if later := wider or search.attempt(search.shapes(sizing), number):
            yield later


class _Search:
    def __init__(self, session: Any, generator: Generator) -> None:
        self.session = session
        self.generator = generator
        self.shapes = generator.shapes_for
        self.first_failure = ""

    def attempt(self, shapes: Shapes, number: int) -> Case | None:
        """A case that runs, with finite outputs if there is one."""
        found = None
        for tame in (False, True):
            inputs = self.generator.draw(shapes, number, tame)
            try:
                found = _run(self.session, inputs, GENERATED_SECONDS + self.generator.file.bytes / BYTES_PER_SECOND)
            except TimedOut as error:
                raise self.generator.file.error(
                    f"on generated inputs, the original model ran and {error}. Give real inputs as `samples`."
                ) from error
            except (RuntimeError, Stopped) as error:
                sizes = ", ".join(f"{name} {list(shape)}" for name, shape in shapes.items())
                self.first_failure = self.first_failure or f"({sizes}): {reason(error)}"
            else:
                if is_finite(found.expected):
                    break
        return found


def _open(file: OnnxFile) -> Any:
    session = open_original(file)
    check_outputs(file)
    return session


def _run(session: Any, inputs: dict[str, Value], seconds: float) -> Case:
    names = [output.name for output in session.get_outputs()]
    return Case(inputs, dict(zip(names, isolated(lambda: session.run(None, inputs), seconds), strict=True)))
