"""How far a tensor may be from the original model's. docs/verification.md gives the reasons for each default."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ortsmith.config.tolerance import OutputTolerance, Tolerance
from ortsmith.models.cases.values import Tensor
from ortsmith.plan.checks import Precision

# Sigmoid and tanh are approximated to a few float32 steps at 1, however small their result is.
NOISE_FLOOR = 5e-7
# OpenBLAS spreads a longer dot product over threads, which wait for each other on a busy machine.
BLOCK = 2**13
LARGE = 2**20


class Limit(Protocol):
    def breach(self, actual: Tensor, expected: Tensor) -> str | None:
        """How the limit is broken, if it is. Both tensors are flat, finite, floats and not empty."""


@dataclass(frozen=True)
class EachElement:
    rtol: float
    atol: float
    of_typical: float = 0
    """Adds this share of the tensor's typical magnitude to `atol`."""

    def breach(self, actual: Tensor, expected: Tensor) -> str | None:
        def excess(atol: float) -> Iterator[Tensor]:
            return (np.abs(a - b) - self.rtol * np.abs(b) - atol for a, b in blocks(actual, expected))

        most = max(part.max() for part in excess(self.atol))
        if most <= 0 or most <= (added := self.of_typical * _typical(expected)):
            return None
        over = np.concatenate([*excess(self.atol + added)])
        wrong, worst = np.count_nonzero(over > 0), np.argmax(over)
        error, allowed = abs(actual[worst] - expected[worst]), self.atol + added + self.rtol * abs(expected[worst])
        return (
            f"{wrong} of {over.size} elements are off, the worst by {error:.3g} "
            f"({actual[worst]:.7g} for {expected[worst]:.7g}; the limit is {allowed:.3g})"
        )

    def __str__(self) -> str:
        typical = f" + {self.of_typical:g} of the typical magnitude" if self.of_typical else ""
        return f"rtol {self.rtol:g}, atol {self.atol:g}{typical}"


@dataclass(frozen=True)
class WholeTensor:
    """For coarse arithmetic, where one flipped rounding moves single elements far."""

    error: float
    scale: float
    floor: float

    def breach(self, actual: Tensor, expected: Tensor) -> str | None:
        norm, root = _norm(expected), math.sqrt(expected.size)
        error, slack = _norm(actual - expected), self.floor * root
        if error > self.error * norm + slack:
            size = f"{error / norm:.1%} of its norm" if norm else f"{error:.3g} where zeros are expected"
            return f"it is off by {size} (the limit is {self.error:.0%})"
        # Noise hardly changes the norm of many elements, so a wrong scale shows well below the first limit.
        limit = self.scale + self.error / root
        if norm and abs(_norm(actual) - norm) > limit * norm + slack:
            return f"its norm is {_norm(actual) / norm:.3f} times the expected one (the limit is ±{limit:.1%})"
        return None

    def __str__(self) -> str:
        return f"error within {self.error:.0%} of the norm, scale within {self.scale:.1%}"


@dataclass(frozen=True)
class Cosine:
    lowest: float

    def breach(self, actual: Tensor, expected: Tensor) -> str | None:
        found = cosine(actual, expected)
        return f"its cosine similarity is {found:.6f} (the limit is {self.lowest:g})" if found < self.lowest else None

    def __str__(self) -> str:
        return f"min_cosine {self.lowest:g}"


@dataclass(frozen=True)
class Limits:
    floats: tuple[Limit, ...]
    integers: tuple[Limit, ...] = ()
    """Where there is none, integers are labels, like strings and booleans."""
    quantized: bool = False
    """8-bit integers are quantized numbers, so `floats` applies to them."""
    labels: float = 1
    """The share of labels that must be equal."""
    top1: float | None = None
    """The share of rows that must keep their largest element."""
    unranked: tuple[Limit, ...] = ()
    """For floats with one element per row, which `top1` alone could never fail."""
    accuracy: float | None = None
    """The share of the samples' labels that the first output must give."""
    top_k: tuple[int, float] | None = None
    """How many of each row's largest elements count, and the share of them that must stay."""
    kl: float | None = None
    """The largest mean KL divergence."""
    scores: bool = False
    """It scores classes or tokens, so its top-1 agreement and KL divergence are measured even without a limit."""
    any_size: bool = False

    @classmethod
    def of(cls, tolerance: OutputTolerance | None, precision: Precision) -> "Limits":
        accuracy = tolerance.min_accuracy if isinstance(tolerance, Tolerance) else None
        if tolerance is None or not tolerance.has_limits:
            return DEFAULTS[precision] if accuracy is None else cls((), labels=0, accuracy=accuracy)
        each: tuple[Limit, ...] = ()
        if tolerance.rtol is not None or tolerance.atol is not None:
            each = (EachElement(tolerance.rtol or 0, tolerance.atol or 0),)
        floats = each if tolerance.min_cosine is None else (*each, Cosine(tolerance.min_cosine))
        top1, top_k = tolerance.min_top1_agreement, tolerance.min_top_k_agreement
        return cls(
            floats,
            integers=each if top1 is None else (),
            quantized=precision == "quantized",
            labels=(1 if accuracy is None else 0) if top1 is None else top1,
            top1=top1,
            unranked=() if floats else DEFAULTS[precision].floats,
            accuracy=accuracy,
            top_k=None if top_k is None else (tolerance.top_k, top_k),
            kl=tolerance.max_kl_divergence,
        )

    @property
    def ranks(self) -> bool:
        return (self.top1, self.top_k, self.kl) != (None, None, None)

    def __str__(self) -> str:
        named = {
            "min_top1_agreement": self.top1,
            "min_top_k_agreement": self.top_k[1] if self.top_k else None,
            "max_kl_divergence": self.kl,
            "min_accuracy": self.accuracy,
        }
        return ", ".join([*map(str, self.floats), *(f"{name} {x:g}" for name, x in named.items() if x is not None)])


FREE = Limits((), labels=0, any_size=True)
DEFAULTS: dict[Precision, Limits] = {
    "float32": Limits((EachElement(rtol=1e-3, atol=NOISE_FLOOR, of_typical=1e-3),)),
    "float16": Limits((WholeTensor(error=0.02, scale=0.005, floor=1e-4),), labels=0.99),
    "quantized": Limits((WholeTensor(error=0.15, scale=0.02, floor=NOISE_FLOOR),), quantized=True, labels=0.95),
}
# For made-up inputs, on which coarse arithmetic can drift much further than on real ones.
GROSS = Limits((WholeTensor(error=0.5, scale=0.25, floor=1e-4),), quantized=True, labels=0)
STEADY: dict[Precision, Limits] = {"float32": DEFAULTS["float32"], "float16": GROSS, "quantized": GROSS}


def blocks(*tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """Flat tensors side by side in float64, in parts that stay in the cache."""
    for start in range(0, tensors[0].size, BLOCK):
        yield tuple(each[start : start + BLOCK].astype(np.float64, copy=False) for each in tensors)


def cosine(actual: Tensor, expected: Tensor) -> float:
    if np.array_equal(actual, expected):
        return 1.0
    actual, expected = actual.ravel(), expected.ravel()
    if actual.dtype == expected.dtype == np.float32:  # its squares fit float64, so one pass will do
        product, *squares = np.sum([(a @ b, a @ a, b @ b) for a, b in blocks(actual, expected)], 0)
        return float(np.clip(product / math.prod(map(math.sqrt, squares)), -1, 1)) if all(squares) else 0.0
    ours, theirs = _norm(actual), _norm(expected)
    if not (ours and theirs):
        return 0.0
    return float(np.clip(sum((a / ours) @ (b / theirs) for a, b in blocks(actual, expected)), -1, 1))


def _norm(tensor: Tensor) -> float:
    if tensor.dtype == np.float32:
        return math.sqrt(sum(x @ x for (x,) in blocks(tensor)))
    largest = max(float(tensor.max()), -float(tensor.min()))  # Dividing by it keeps the squares from overflowing.
    return largest * math.sqrt(sum(np.square(x / largest).sum() for (x,) in blocks(tensor))) if largest else 0.0


def _typical(tensor: Tensor) -> float:
    """The median of distinct magnitudes: neither zeros from Relu nor a mask of -1e9 move it."""
    others = tensor[tensor != 0]
    magnitudes = np.unique(np.abs(others[:: 1 + others.size // LARGE]))
    return float(magnitudes[(magnitudes.size - 1) // 2]) if magnitudes.size else 0.0
