"""Finds the optimizer that makes a conversion disagree with its model."""

import bisect
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ortsmith.base.errors import OrtsmithError
from ortsmith.config.models import ConvertSettings
from ortsmith.config.targets import Family
from ortsmith.models.cases.compare import Comparison
from ortsmith.models.cases.limits import STEADY, Limits
from ortsmith.models.cases.runs import Values, Wheel, is_finite, nudged
from ortsmith.models.cases.variations import Variation
from ortsmith.models.graph.onnx_file import OnnxFile
from ortsmith.models.graph.sessions import reason
from ortsmith.models.ort.conversion import save_ort
from ortsmith.models.ort.faults import EVERY_OPTIMIZER, OPTIMIZERS
from ortsmith.models.ort.graph import opened
from ortsmith.models.proof.arithmetic import NONE, Trait, precision_of, traits_of
from ortsmith.models.proof.noise import seeded

# A hundredth of the limit for floats, so a steady output is one that does not magnify errors more than that.
NUDGE = 1e-5
# Beside biases, a nudge in proportion to such small inputs would be lost in the very rounding that it stands for.
FAINT = 0.1


def shaken(inputs: Values) -> Values:
    return nudged(inputs, NUDGE, FAINT)


def steady_outputs(outputs: Values, after_nudge: Values | None, traits: dict[str, Trait]) -> Values:
    """Those that rounding alone cannot take out of their limits."""

    def is_steady(name: str) -> bool:
        own = traits.get(name, NONE)
        if after_nudge is None or Trait.ERRATIC in own:
            return False
        comparison = Comparison(lambda _: Limits.of(None, precision_of(own)))
        comparison.add(0, {name: after_nudge[name]}, {name: outputs[name]})
        return not comparison.problems

    return {name: value for name, value in outputs.items() if is_steady(name)}


class Referee:
    """Compares conversions of a graph with that graph run as it is written, both on the stock wheel."""

    def __init__(
        self, file: OnnxFile, settings: ConvertSettings, family: Family, cases: Sequence[Variation], scratch: Path
    ) -> None:
        self._file, self._settings, self._family, self._trial = file, settings, family, scratch / "trial.ort"
        self._seeded = seeded(file, scratch / "seeded")
        self.is_random = self._seeded is not file
        self._wheel = Wheel(self._seeded.path, self.is_random, file.bytes)
        cases = [each for each in cases if each.is_plausible]
        answers = zip(cases, self._wheel.attempt([each.inputs for each in cases]), strict=True)
        self._cases = [(case, expected) for case, expected in answers if expected and is_finite(expected)]

    def mended(self, converted: Path | None = None, outputs: dict[str, Values | None] | None = None) -> OnnxFile:
        """The file, with what it needs left out. It is the same object if nothing is wrong, or nothing helps.

        A caller that has `converted` it already, and has its `outputs` by case, spares the first trial.
        """
        file = self._file
        if converted and not self.is_random and not self._disagreement(converted, outputs):
            return file
        if not (fault := self._fault(file)):
            return file
        if self._fault(file.without(dict.fromkeys(OPTIMIZERS, ""))):
            unoptimized = replace(file, level="disable").without({EVERY_OPTIMIZER: f"with them, {fault}"})
            return file if self._fault(unoptimized) else unoptimized
        suspects = [name for name in OPTIMIZERS if name not in file.left_out]
        while fault:

            def is_enough(count: int, file: OnnxFile = file, suspects: list[str] = suspects) -> bool:
                return not self._fault(file.without(dict.fromkeys(suspects[: count + 1], "")))

            last = bisect.bisect_left(range(len(suspects) - 1), True, key=is_enough)
            file, suspects = file.without({suspects[last]: f"with it, {fault}"}), suspects[:last]
            fault = self._fault(file) if suspects else None
        return file

    def _fault(self, file: OnnxFile) -> str | None:
        try:
            source = replace(file, path=self._seeded.path)
            save_ort(source, self._settings, self._family, self._trial)
            wheel = Wheel(self._trial, self.is_random)
        except OSError:
            raise
        except Exception as error:  # the wheel's exceptions have no closer common base
            cause = str(error).removeprefix(f"{file.where}: ") if isinstance(error, OrtsmithError) else reason(error)
            return f"conversion fails: {cause.splitlines()[0].rstrip('.')}"
        outputs = wheel.attempt([case.inputs for case, _ in self._cases])
        return self._disagreement(self._trial, {c.label: o for (c, _), o in zip(self._cases, outputs, strict=True)})

    def _disagreement(self, converted: Path, outputs: dict[str, Values | None] | None) -> str | None:
        with opened(converted) as file:
            traits = traits_of(file.graph)

        def problem(label: str, actual: Values, expected: Values) -> str | None:
            comparison = Comparison(lambda name: STEADY[precision_of(traits.get(name, NONE))])
            comparison.add(label, {name: actual[name] for name in expected}, expected)
            return next(iter(comparison.problems), None)

        for case, expected in self._cases:
            if (actual := (outputs or {}).get(case.label)) is None:
                return f"the model fails on {case.label}"
            if problem(case.label, actual, expected):
                (after_nudge,) = self._wheel.attempt([shaken(case.inputs)])
                if found := problem(case.label, actual, steady_outputs(expected, after_nudge, traits)):
                    return found
        return None
