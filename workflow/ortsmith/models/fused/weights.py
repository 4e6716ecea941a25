"""Weights as the kernels read them, with the scales and shifts that follow folded in."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ortsmith.models.cases.values import Tensor
from ortsmith.models.fused.graph import Constant, Node
from ortsmith.models.fused.program import RESULT, Code, Operand, Step, Term, as_affine, is_moderate, next_step, without
from ortsmith.models.ort.document import Blob

PANEL = 16
"""As in runtime/kernels/kernels.h."""
COLUMNS_AT_ONCE = 64 * PANEL


@dataclass
class Weights:
    source: Constant
    arrangement: str
    matrices: Callable[[Tensor], Tensor]
    """From the source to one matrix for each group, with a column for each of its filters."""
    groups: int
    bias: Tensor
    """For each filter."""
    is_shared: bool
    scale: Tensor | None = None

    def fold(self, steps: Term, trailing_axes: int, lowest_rank: int) -> Term:
        """Returns the steps that are left. In the result, the filters' axis has `trailing_axes` after it."""
        while (first := next_step(steps)) and (line := self._line(as_affine(first), trailing_axes, lowest_rank)):
            factor, shift = line
            if np.any(factor != 1):
                if self.is_shared or self.source.is_widened:
                    break
                self.scale = factor * (np.ones_like(self.bias) if self.scale is None else self.scale)
            self.bias, steps = self.bias * factor + shift, without(steps, first)
        return steps

    def _line(self, step: Step, trailing_axes: int, lowest_rank: int) -> tuple[Tensor, Tensor] | None:
        one, zero = np.array(1.0), np.array(0.0)
        if step.code == Code.AFFINE and is_moderate(*step.constants):
            return np.array(step.constants[0]), np.array(step.constants[1])
        other = step.sources[step.sources[0] is RESULT] if len(step.sources) == 2 else None
        if not isinstance(other, Operand) or not other.array or len(other.shape) > lowest_rank:
            return None
        if math.prod(other.shape) != 1 and other.shape[-1 - trailing_axes :] != (self.bias.size, *[1] * trailing_axes):
            return None
        values = other.array().ravel().astype(np.float64)
        if values.size not in (1, self.bias.size) or not np.isfinite(values).all():
            return None
        if step.code == Code.SUBTRACT:
            return (one, -values) if step.sources[0] is RESULT else (-one, values)
        if step.code == Code.DIVIDE and step.sources[0] is RESULT and values.all():
            return 1 / values, zero
        return {Code.ADD: (one, values), Code.MULTIPLY: (values, zero)}.get(step.code)

    def inputs(self, node: Node, is_packed: bool = True, copies: int = 1) -> list[str]:
        """The names of the weights and the bias. Each filter may stand for several `copies`, a whole set at a time."""
        each = self.source.size // self.groups
        size = self.groups * (each + -each % PANEL + PANEL) if is_packed else self.source.size
        dtype = np.dtype(np.float16 if self.source.is_widened else np.float32)
        blob = Blob(
            dtype.itemsize * size,
            lambda: (np.ascontiguousarray(part, dtype).tobytes() for part in self._parts(is_packed, copies)),
        )
        bias = np.pad(np.tile(self.bias, copies), (0, PANEL)).astype(np.float32)
        weights = self.source.owner.add_blob(f"{self.source.name} {self.arrangement}", blob, dtype.name, [size])
        return [weights, node.graph.add_constant(f"{node.output} bias", bias)]

    def _parts(self, is_packed: bool, copies: int) -> Iterator[Tensor]:
        scales = None if self.scale is None else np.tile(self.scale, copies).reshape(self.groups, -1)
        for group, matrix in enumerate(self.matrices(self.source.array())):
            at_once = COLUMNS_AT_ONCE if is_packed else matrix.shape[1]
            for start in range(0, matrix.shape[1], at_once):
                part = matrix[:, start : start + at_once]
                part = part if scales is None else part * scales[group, start : start + at_once]
                whole = part.shape[1] // PANEL * PANEL if is_packed else 0
                yield part[:, :whole].reshape(len(part), whole // PANEL, PANEL).swapaxes(0, 1)
                yield part[:, whole:]
            yield np.zeros(-matrix.size % PANEL + PANEL if is_packed else 0)
