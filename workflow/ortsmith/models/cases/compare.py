"""Compares a model's outputs with the expected ones, case after case."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ortsmith.models.cases.accuracy import Accuracy
from ortsmith.models.cases.limits import LARGE, Cosine, Limit, Limits, blocks, cosine
from ortsmith.models.cases.scores import Mean, kl_divergences, top_k_overlap
from ortsmith.models.cases.tasks import Measure
from ortsmith.models.cases.values import LABELS, Tensor, Value, describe, map_tensors, read_values
from ortsmith.plan.conversion import ConversionFolder
from ortsmith.plan.manifest import OutputCheck


class MismatchError(Exception):
    """Says how one value differs."""


class TooFarError(MismatchError):
    """In a way that a tolerance could allow."""


@dataclass
class Agreement:
    """Counted over all cases, because a case often has a single row."""

    lowest: float
    what: str
    same: int = 0
    total: int = 0
    example: str = ""

    def add(self, actual: Tensor, expected: Tensor) -> None:
        differing = np.flatnonzero(actual != expected)
        self.same += expected.size - differing.size
        self.total += expected.size
        if differing.size and not self.example:
            self.example = f"{actual.item(differing[0])!r:.80} for {expected.item(differing[0])!r:.80}"

    @property
    def problem(self) -> str | None:
        if not self.total or self.same / self.total >= self.lowest:
            return None
        differing = self.total - self.same
        return f"{differing} of {self.total} {self.what} differ, such as {self.example} ({self.lowest:.1%} must agree)"


class OutputComparison:
    def __init__(self, name: str, limits: Limits, is_random: bool) -> None:
        self._name = name
        self._limits = limits
        self._is_random = is_random
        self._labels = Agreement(limits.labels, "elements")
        self._top1 = Agreement(limits.top1 or 0, "top-1 indices")
        self._top_k, self._kl = Mean(), Mean()
        self._is_resized = False
        self._errors: list[float] = []
        self._cosines: list[float] = []
        self._singles: list[tuple[float, float]] = []
        self._mismatch: str | None = None
        self.is_tolerable = True

    def add(self, case: int | str, actual: Value | None, expected: Value | None) -> None:
        try:
            with np.errstate(over="ignore", invalid="ignore"):
                self._value(actual, expected)
        except MismatchError as mismatch:
            label = case if isinstance(case, str) else f"case {case}"
            self._mismatch = self._mismatch or f"output `{self._name}`, {label}: {mismatch}"
            self.is_tolerable &= isinstance(mismatch, TooFarError)

    @property
    def problem(self) -> str | None:
        disagreement = self._labels.problem or self._top1.problem or self._rows_problem or self._singles_problem
        return self._mismatch or (disagreement and f"output `{self._name}`: {disagreement}")

    @property
    def is_lost(self) -> bool:
        return self._mismatch is not None

    @property
    def _rows_problem(self) -> str | None:
        top_k, kept, highest, divergence = self._limits.top_k, self._top_k.value, self._limits.kl, self._kl.value
        if top_k and kept is not None and kept < top_k[1]:
            return f"{kept:.1%} of each row's top {top_k[0]} stay among them ({top_k[1]:.1%} must)"
        if highest is not None and divergence is not None and divergence > highest:
            return f"its mean KL divergence is {divergence:.3g} (the limit is {highest:g})"
        return None

    @property
    def _singles_problem(self) -> str | None:
        """One number has no direction, so a cosine could not fail. Those of all cases together have one."""
        limit = next((each for each in self._limits.floats if isinstance(each, Cosine)), None)
        breach = limit and self._singles and limit.breach(*np.array(self._singles).T)
        return f"over all cases, {breach}" if breach else None

    @property
    def check(self) -> OutputCheck:
        note = None
        if self._is_random:
            note = "random"
        elif not (self._errors or self._labels.total or self._mismatch or self._is_resized):
            note = "empty or not finite in every case"
        pooled = [cosine(*np.array(self._singles).T)] if self._singles else []
        return OutputCheck(
            name=self._name,
            not_compared=note,
            max_error=max(self._errors, default=None),
            cosine=min([*self._cosines, *pooled], default=None),
            top1=self._top1.same / self._top1.total if self._top1.total else None,
            kl_divergence=self._kl.value,
        )

    def _value(self, actual: Value | None, expected: Value | None) -> None:
        any_size = self._is_random or self._limits.any_size
        if _form(actual, any_size) != _form(expected, any_size):
            raise MismatchError(f"got {describe(actual)}, expected {describe(expected)}")
        if self._is_random or (any_size and describe(actual) != describe(expected)):
            self._is_resized = True
            return
        if isinstance(actual, list) and isinstance(expected, list):
            for pair in zip(actual, expected, strict=True):
                self._value(*pair)
        elif isinstance(actual, dict) and isinstance(expected, dict):
            if missing := expected.keys() - actual.keys():
                raise MismatchError(f"the map lacks the key {min(missing)!r}")
            self._value(map_tensors(actual)[1], map_tensors(expected)[1])
        elif isinstance(actual, np.ndarray) and isinstance(expected, np.ndarray):
            self._tensor(actual, expected)

    def _tensor(self, actual: Tensor, expected: Tensor) -> None:
        limits, dtype = self._limits, expected.dtype
        if not expected.size:
            return
        if dtype.kind == "f" or (limits.quantized and dtype.name in ("int8", "uint8")):
            ranked = expected.ndim > 0 and expected.shape[-1] > 1
            if ranked and (limits.ranks or limits.scores):
                self._rows(actual, expected)
            self._numbers(actual, expected, limits.floats if ranked else limits.floats + limits.unranked)
        elif dtype.kind in "iu" and limits.integers:
            self._numbers(actual, expected, limits.integers)
        else:
            self._labels.add(actual, expected)

    def _rows(self, actual: Tensor, expected: Tensor) -> None:
        self._top1.add(np.asarray(actual.argmax(-1)), np.asarray(expected.argmax(-1)))
        if self._limits.top_k:
            self._top_k.add(top_k_overlap(actual, expected, self._limits.top_k[0]))
        if self._limits.scores or self._limits.kl is not None:
            self._kl.add(kl_divergences(actual, expected))

    def _numbers(self, actual: Tensor, expected: Tensor, limits: tuple[Limit, ...]) -> None:
        # Copies of a large output take far longer than the arithmetic on it.
        dtype: Any = np.float32 if expected.size > LARGE and expected.dtype == np.float32 else np.float64
        actual, expected = actual.astype(dtype, copy=False).ravel(), expected.astype(dtype, copy=False).ravel()
        errors = _largest_errors(actual, expected)
        if not np.isfinite(errors).all():
            finite = np.isfinite(actual) & np.isfinite(expected)
            wrong = np.flatnonzero(~finite & (actual != expected) & ~(np.isnan(actual) & np.isnan(expected)))
            if wrong.size:
                example = f"such as {actual[wrong[0]]:.7g} for {expected[wrong[0]]:.7g}"
                raise MismatchError(f"{wrong.size} of {actual.size} elements differ in NaN or infinity, {example}")
            if not finite.any():
                return
            errors = _largest_errors(actual := actual[finite], expected := expected[finite])
        self._errors.append(max(errors))
        self._cosines.append(cosine(actual, expected))
        if actual.size == 1:
            self._singles.append((actual.item(), expected.item()))
        for limit in limits:
            if breach := limit.breach(actual, expected):
                raise TooFarError(breach)


def _largest_errors(actual: Tensor, expected: Tensor) -> list[float]:
    """Of each block. It is not finite where either tensor is not."""
    return [float(np.abs(a - b).max()) for a, b in blocks(actual, expected)]


def _form(value: Value | None, any_size: bool) -> str:
    """Noise or a threshold may decide sizes, but not types and ranks."""
    return re.sub(r"\d+(?=[,\]]|$)", "", describe(value)) if any_size else describe(value)


class Comparison:
    def __init__(
        self, limits_of: Callable[[str], Limits], random_outputs: Collection[str] = (), measures: Sequence[Measure] = ()
    ) -> None:
        """`limits_of` takes an output's name."""
        self._limits_of = limits_of
        self._random_outputs = random_outputs
        self._outputs: dict[str, OutputComparison] = {}
        self._accuracy = Accuracy()
        self._measures = measures

    def add_stored(self, cases: ConversionFolder, case: int, actual: Mapping[str, Value]) -> None:
        expected = read_values(cases.expected(case))
        labels = read_values(cases.labels(case)) if cases.labels(case).exists() else {}
        self.add(case, actual, expected, labels)
        if labels:
            self._accuracy.add(actual.get(next(iter(expected))), np.asarray(labels[LABELS]))

    @property
    def measures(self) -> dict[str, float]:
        means = {each.name: each.mean.value for each in self._measures}
        return {name: mean for name, mean in means.items() if mean is not None and np.isfinite(mean)}

    @property
    def accuracy(self) -> float | None:
        return self._accuracy.share

    def add(
        self,
        case: int | str,
        actual: Mapping[str, Value],
        expected: Mapping[str, Value],
        labels: Mapping[str, Value] = {},
    ) -> None:
        for name in {**expected, **actual}:
            if name not in self._outputs:
                self._outputs[name] = OutputComparison(name, self._limits_of(name), name in self._random_outputs)
            self._outputs[name].add(case, actual.get(name), expected.get(name))
        for measure in self._measures if self.is_tolerable else ():
            measure.add(actual, {**labels, **expected})

    @property
    def problems(self) -> tuple[str, ...]:
        """At most one for each output, and one for the accuracy and each measure."""
        problems = [output.problem for output in self._outputs.values()]
        problems += [each.problem for each in self._measures if self._outputs and self.is_tolerable]
        first = next(iter(self._outputs), None)
        lowest = None if first is None or first in self._random_outputs else self._limits_of(first).accuracy
        return tuple(filter(None, [*problems, self._accuracy.problem(lowest)]))

    @property
    def is_lost(self) -> bool:
        """It has a problem that no further case can outweigh."""
        return any(output.is_lost for output in self._outputs.values())

    @property
    def is_tolerable(self) -> bool:
        """No problem is one of type, shape or finiteness."""
        return all(output.is_tolerable for output in self._outputs.values())

    @property
    def checks(self) -> tuple[OutputCheck, ...]:
        return tuple(output.check for output in self._outputs.values())
