"""Turns a model's `tolerance` into the limits of each output, and the measures of its task."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from ortsmith.base.errors import did_you_mean
from ortsmith.config.tolerance import OutputTolerance, Tolerance
from ortsmith.models.cases.compare import Comparison
from ortsmith.models.cases.interface import match_name
from ortsmith.models.cases.limits import DEFAULTS, FREE, Cosine, Limits
from ortsmith.models.cases.tasks import BoxMatching, Measure, OwnMetric
from ortsmith.models.cases.values import read_values
from ortsmith.models.graph.onnx_file import OnnxFile
from ortsmith.plan.checks import Precision
from ortsmith.plan.conversion import ConversionFolder, OutputRoles

IMPLIED_TOP1 = 0.95
NUMERIC = {"rtol", "atol", "min_cosine"}


@dataclass(frozen=True)
class Gate:
    tolerance: Tolerance | None
    precision: Mapping[str, Precision]
    """By output."""
    cases: ConversionFolder
    implies_top1: bool = False
    """Scores that only a cosine judges must also keep their best class. A high cosine says little about that."""

    @cached_property
    def _roles(self) -> OutputRoles:
        return OutputRoles.read(self.cases.roles) if self.cases.roles.exists() else OutputRoles()

    def limits(self, output: str) -> Limits:
        limits = replace(self._stated(output), scores=output in self._roles.scores)
        return replace(limits, top1=IMPLIED_TOP1) if self.implies_top1 and self.has_only_cosine(output) else limits

    def has_only_cosine(self, output: str) -> bool:
        limits = self._stated(output)
        is_cosine = [*map(type, limits.floats)] == [Cosine] and not limits.ranks
        return is_cosine and output in self._roles.scores and not (self.tolerance and self.tolerance.judges_the_task)

    def comparison(self, random_outputs: Collection[str] = ()) -> Comparison:
        """A device draws other noise, so a measure of the task says nothing there."""
        return Comparison(self.limits, random_outputs, () if random_outputs else _measures(self.tolerance))

    def __str__(self) -> str:
        texts = [str(self.limits(name)) for name in self.precision]
        return "; ".join(filter(None, dict.fromkeys([*texts, *(each.name for each in _measures(self.tolerance))])))

    def _stated(self, output: str) -> Limits:
        tolerance, precision = self.tolerance, self.precision.get(output, "float32")
        if tolerance is None:
            return DEFAULTS[precision]
        patterns = [output] if output in tolerance.outputs else [p for p in tolerance.outputs if match_name(p, output)]
        if patterns:
            own = tolerance.outputs[patterns[0]]
            limits = FREE if own == "any" else Limits.of(own, precision)
        elif tolerance.boxes and output in tolerance.boxes.outputs:
            limits = FREE
        elif output in self._roles.state and tolerance.is_set:
            # It has no ranking, and the later steps show what its error does.
            numeric = OutputTolerance(**tolerance.model_dump(include=NUMERIC))
            limits = Limits.of(numeric, precision) if numeric.has_limits else FREE
        elif (tolerance.boxes or tolerance.metric) and not tolerance.has_limits:
            limits = FREE
        else:
            limits = Limits.of(tolerance, precision)
        return replace(limits, accuracy=tolerance.min_accuracy)


def check_tolerance(tolerance: Tolerance, file: OnnxFile, cases: ConversionFolder) -> None:
    """Before any compile: its names must exist, and its measures must run on the first case."""
    expected = read_values(cases.expected(0))
    named = {"outputs": list(tolerance.outputs), "boxes": tolerance.boxes.outputs if tolerance.boxes else []}
    for setting, names in named.items():
        for name in names:
            if name not in expected and (setting == "boxes" or not any(match_name(name, each) for each in expected)):
                hint = did_you_mean(name, expected) or f" It has {', '.join(expected)}."
                raise file.error(f"`tolerance.{setting}` names `{name}`, but the model has no such output.{hint}")
    if measures := _measures(tolerance, f"{file.where}.tolerance"):
        Comparison(lambda _: FREE, measures=measures).add_stored(cases, 0, expected)


def _measures(tolerance: Tolerance | None, where: str = "tolerance") -> list[Measure]:
    measures: list[Measure] = []
    if tolerance and tolerance.boxes:
        measures.append(BoxMatching(tolerance.boxes, where))
    if tolerance and tolerance.metric:
        measures.append(OwnMetric(tolerance.metric, where))
    return measures
