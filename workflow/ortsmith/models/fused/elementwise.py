"""ONNX's element-wise operators as terms."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ortsmith.models.fused.graph import Node
from ortsmith.models.fused.program import Code, Operand, Step, Term, affine, clip, gelu, step, tanh_gelu

LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Inputs:
    """Of one node."""

    node: Node
    term_of: Callable[[str], Term]
    rank_of: Callable[[str], int | None]

    def __getitem__(self, position: int) -> Term:
        return self.term_of(self.node.inputs[position])

    def number(self, position: int) -> float | None:
        """A constant of one element, unless it could raise the rank of the result."""
        constant, other = self.node.constant(position), self.node.input(0 if position else 1)
        if constant and constant.size == 1 and len(constant.shape) <= (self.rank_of(other) or 0):
            return float(constant.array().item())
        return None


Expression = Callable[[Inputs], Term | None]


def _binary(
    code: Code, by_number: Callable[[Term, float], Term], of_number: Callable[[Term, float], Term]
) -> Expression:
    def expression(inputs: Inputs) -> Term | None:
        if len(inputs.node.inputs) != 2:
            return None
        for position, with_number in ((1, by_number), (0, of_number)):
            if (number := inputs.number(position)) is not None and not math.isnan(number):
                return with_number(inputs[1 - position], number)
        return step(code, inputs[0], inputs[1])

    return expression


def _commuting(code: Code, with_number: Callable[[Term, float], Term]) -> Expression:
    return _binary(code, with_number, with_number)


def _power(inputs: Inputs) -> Term | None:
    square = step(Code.MULTIPLY, inputs[0], inputs[0])
    return {2.0: square, 3.0: step(Code.MULTIPLY, square, inputs[0])}.get(inputs.number(1) or 0)


def _clip(inputs: Inputs) -> Term | None:
    node = inputs.node
    low, high = (
        inputs.number(position) if node.input(position) else node.get(name, default)
        for position, name, default in ((1, "min", -LARGEST), (2, "max", LARGEST))
    )
    return None if low is None or high is None else clip(inputs[0], low, high)


def _batch_normalization(inputs: Inputs) -> Term | None:
    node, rank = inputs.node, inputs.rank_of(inputs.node.inputs[0])
    constants = [constant for position in range(1, 5) if (constant := node.constant(position))]
    if len(constants) < 4 or not rank or rank < 2 or node.get("training_mode") or not node.get("spatial", 1):
        return None
    shape = (constants[0].size, *[1] * (rank - 2))
    scale, bias, mean, variance = (each.array().reshape(shape) for each in constants)
    factor = scale / np.sqrt(variance + np.float32(node.get("epsilon", 1e-5)))
    scaled = step(Code.MULTIPLY, inputs[0], Operand(f"{node.output} factor", lambda: factor, shape))
    return step(Code.ADD, scaled, Operand(f"{node.output} shift", lambda: bias - mean * factor, shape))


def _biased(inputs: Inputs) -> Term:
    return step(Code.ADD, inputs[0], inputs[1]) if inputs.node.input(1) else inputs[0]


ACTIVATIONS: dict[str, Callable[..., Term]] = {
    "Relu": lambda x, *_: clip(x, 0, math.inf),
    "Sigmoid": lambda x, *_: step(Code.SIGMOID, x),
    "Tanh": lambda x, *_: step(Code.TANH, x),
    "LeakyRelu": lambda x, alpha=0.01, *_: Step(Code.LEAKY, (x,), (alpha,)),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: clip(affine(x, alpha, beta), 0, 1),
    "Clip": clip,
}
"""Those that ONNX Runtime fuses into a convolution or a Gemm, with their parameters in its order."""

EXPRESSIONS: dict[str, Expression] = {
    "Add": _commuting(Code.ADD, lambda x, number: affine(x, 1, number)),
    "Sum": _commuting(Code.ADD, lambda x, number: affine(x, 1, number)),
    "Mul": _commuting(Code.MULTIPLY, affine),
    "Min": _commuting(Code.MINIMUM, lambda x, number: clip(x, -math.inf, number)),
    "Max": _commuting(Code.MAXIMUM, lambda x, number: clip(x, number, math.inf)),
    "Sub": _binary(Code.SUBTRACT, lambda x, number: affine(x, 1, -number), lambda x, number: affine(x, -1, number)),
    "Div": _binary(
        Code.DIVIDE,
        lambda x, number: Step(Code.OVER, (x,), (number,)),
        lambda x, number: Step(Code.UNDER, (x,), (number,)),
    ),
    "Pow": _power,
    "Clip": _clip,
    "BatchNormalization": _batch_normalization,
    "PRelu": lambda it: step(Code.PRELU, it[0], it[1]),
    "Neg": lambda it: affine(it[0], -1),
    "Reciprocal": lambda it: Step(Code.UNDER, (it[0],), (1,)),
    "Abs": lambda it: step(Code.ABSOLUTE, it[0]),
    "Sqrt": lambda it: step(Code.ROOT, it[0]),
    "Erf": lambda it: step(Code.ERF, it[0]),
    "Exp": lambda it: step(Code.EXP, it[0]),
    "Relu": lambda it: ACTIVATIONS["Relu"](it[0]),
    "Sigmoid": lambda it: ACTIVATIONS["Sigmoid"](it[0]),
    "Tanh": lambda it: ACTIVATIONS["Tanh"](it[0]),
    "LeakyRelu": lambda it: ACTIVATIONS["LeakyRelu"](it[0], it.node.get("alpha", 0.01)),
    "HardSigmoid": lambda it: ACTIVATIONS["HardSigmoid"](it[0], it.node.get("alpha", 0.2), it.node.get("beta", 0.5)),
    "Gelu": lambda it: (tanh_gelu if it.node.get("approximate") == "tanh" else gelu)(it[0]),
    "com.microsoft.Gelu": lambda it: gelu(it[0]),
    "com.microsoft.BiasGelu": lambda it: gelu(_biased(it)),
    "com.microsoft.FastGelu": lambda it: tanh_gelu(_biased(it)),
    "com.microsoft.QuickGelu": lambda it: step(
        Code.MULTIPLY,
        it[0],
        step(Code.SIGMOID, it[0] if (alpha := it.node.get("alpha", 1.702)) == 1 else affine(it[0], alpha)),
    ),
}
