"""How far one node's result may be from the stock wheel's, given the very same inputs."""

import math
from dataclasses import dataclass

import numpy as np

from ortsmith.models.cases.limits import DEFAULTS, NOISE_FLOOR, EachElement, Limits, WholeTensor
from ortsmith.models.cases.values import Tensor
from ortsmith.plan.checks import Rule

TIGHT, JOINED = 2e-5, 1e-3
# Sums in another order differ by more than sums of nudged terms do, the more so the longer they are.
NOISE_FACTOR = 16
SIGMAS = 7


@dataclass(frozen=True)
class OneStep:
    """For bytes that were rounded from floats."""

    share: float

    def breach(self, actual: Tensor, expected: Tensor) -> str | None:
        error = np.abs(actual - expected)
        if error.max() > 1:
            return f"it is off by up to {error.max():.0f} steps (the limit is 1)"
        off = np.count_nonzero(error)
        allowed = self.share * error.size + 3 * math.sqrt(self.share * error.size) + 1
        return f"{off} of {error.size} elements are a step off (the limit is {allowed:.0f})" if off > allowed else None


@dataclass(frozen=True)
class MostElements:
    """Saturation spoils some sums and leaves the others exact, which no wrong weight or scale does."""

    def breach(self, actual: Tensor, expected: Tensor) -> str | None:
        off = np.count_nonzero(~np.isclose(actual, expected, rtol=10 * TIGHT, atol=NOISE_FLOOR))
        if off <= max(1, int(np.count_nonzero(expected)) // 2):
            return None
        return (
            f"{off} of {actual.size} elements are off. If only x86 processors without VNNI differ, their 8-bit sums "
            "saturate: quantize with `reduce_range`"
        )


@dataclass(frozen=True)
class SameDistribution:
    def breach(self, actual: Tensor, expected: Tensor) -> str | None:
        if actual.size < 64:
            return None
        for what, ours, theirs in (
            ("mean", actual, expected),
            ("variance", np.square(actual - actual.mean()), np.square(expected - expected.mean())),
        ):
            error = math.sqrt((ours.var() + theirs.var()) / actual.size)
            if abs(ours.mean() - theirs.mean()) > SIGMAS * error + 4 / actual.size * abs(theirs.mean()):
                return f"its {what} is {ours.mean():.4g}, and should be about {theirs.mean():.4g}"
        return None


def limits_for(rule: Rule, noise: float, is_bytes: bool) -> Limits:
    match rule:
        case "tight":
            return Limits((EachElement(TIGHT, NOISE_FLOOR + NOISE_FACTOR * noise, TIGHT),))
        case "float32":
            return Limits((EachElement(JOINED, NOISE_FLOOR + NOISE_FACTOR * noise, JOINED),))
        case "rounded" | "tied" if is_bytes:
            return Limits((OneStep(0.01 if rule == "rounded" else 0.3),), quantized=True)
        case "rounded" | "tied":
            return Limits((EachElement(TIGHT, NOISE_FLOOR, TIGHT),))
        case "saturating":
            both = (MostElements(), *DEFAULTS["quantized"].floats)
            return Limits(both, integers=both, quantized=True)
        case "blockwise":
            return Limits((WholeTensor(error=0.05, scale=0.005, floor=NOISE_FLOOR),))
        case "random":
            return Limits((SameDistribution(),), integers=(SameDistribution(),), labels=0)
        case _:
            return DEFAULTS[rule]
