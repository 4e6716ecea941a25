"""Replaces functions that an exporter spelled out, and that ONNX Runtime's optimizer does not recognize."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper, shape_inference

from ortsmith.config.optimize import Objective
from ortsmith.models.graph.onnx_file import OnnxFile
from ortsmith.models.graph.protos import all_graphs
from ortsmith.models.transforms.graphs import (
    AXES_AS_INPUT_OPSET,
    NoEffect,
    add_constant,
    import_contrib,
    opset_of,
    prune,
    replace_nodes,
)
from ortsmith.models.transforms.transform import Context, Transform

type Pattern = str | float | tuple[Any, ...]
"""A name for any value, a constant of one element, or an operator and the patterns of its inputs."""
Bindings = dict[str, str]

COMMUTATIVE = ("Add", "Mul", "Equal")
GATE = ("Clip", ("Add", "x", 3.0), 0.0, 6.0)
HARD_SWISH = (
    ("Div", ("Mul", "x", GATE), 6.0),
    ("Mul", ("Mul", "x", GATE), 1 / 6),
    ("Mul", "x", ("Div", GATE, 6.0)),
    ("Mul", "x", ("Mul", GATE, 1 / 6)),
)
CUBIC_TERMS = (
    ("Mul", 0.044715, ("Pow", "x", 3.0)),
    ("Mul", 0.044715, ("Mul", ("Mul", "x", "x"), "x")),
    ("Mul", "x", ("Mul", "x", ("Mul", 0.044715, "x"))),
)
TANH_GELU = tuple(
    product
    for cubic in CUBIC_TERMS
    for gate in [("Add", 1.0, ("Tanh", ("Mul", math.sqrt(2 / math.pi), ("Add", "x", cubic))))]
    for product in (
        ("Mul", "x", ("Mul", 0.5, gate)),
        ("Mul", ("Mul", 0.5, "x"), gate),
        ("Mul", 0.5, ("Mul", "x", gate)),
    )
)

ONE_HOT_PRODUCT = (("MatMul", ("Cast", ("Equal", "x", "classes")), "table"),)


class Simplify(Transform):
    name = "simplify"
    needs_folding = True
    phase = "rewrite"

    def apply(self, model: ModelProto, options: bool, context: Context) -> ModelProto:
        model = shape_inference.infer_shapes(model)
        rules = [_hard_swish, _tanh_gelu, *([_one_hot_product] if opset_of(model) >= AXES_AS_INPUT_OPSET else [])]
        count = 0
        for graph in reversed(list(all_graphs(model))):
            count += sum(_rewrite(graph, rule) for rule in rules)
            prune(graph)
        if not count:
            raise NoEffect("it finds nothing that conversion does not simplify anyway")
        import_contrib(model)
        return model

    def candidate(self, objective: Objective, file: OnnxFile) -> bool:
        return True


class Matcher:
    def __init__(self, graph: GraphProto) -> None:
        self.graph = graph
        self._producers = {
            output: (node.op_type, tuple(node.input))
            for node in graph.node
            if not node.domain
            for output in node.output
        }
        inputs = {each.name for each in graph.input}
        self._constants = {each.name: each for each in graph.initializer if each.name not in inputs}
        self._shapes = {
            each.name: [dimension.dim_value for dimension in each.type.tensor_type.shape.dim]
            for each in (*graph.input, *graph.value_info, *graph.output)
        }

    def shape(self, name: str) -> list[int]:
        """With 0 for an unknown size. It is empty if even the rank is unknown."""
        return self._shapes.get(name, [])

    def constant(self, name: str) -> NDArray[Any] | None:
        return numpy_helper.to_array(self._constants[name]) if name in self._constants else None

    def matches(self, patterns: tuple[Pattern, ...], value: str) -> Iterator[Bindings]:
        """A constant with more axes than `x` would add axes to the result, so it does not match."""
        for found in (found for pattern in patterns for found in self._matches(pattern, value, {})):
            ranks = [len(self._constants[name].dims) for key, name in found.items() if key.startswith("constant")]
            if max(ranks, default=0) <= len(self.shape(found["x"])):
                yield found

    def _matches(self, pattern: Pattern, value: str, bound: Bindings) -> list[Bindings]:
        if isinstance(pattern, str):
            return [bound | {pattern: value}] if bound.get(pattern, value) == value else []
        if isinstance(pattern, float):
            return [bound | {f"constant {value}": value}] if self._is_scalar(value, pattern) else []
        operator, inputs = self._producers.get(value, ("", ()))
        if operator != pattern[0] or len(inputs) != len(pattern) - 1:
            return []
        found = []
        for order in (inputs, inputs[::-1]) if operator in COMMUTATIVE else (inputs,):
            partial = [bound]
            for part, name in zip(pattern[1:], order, strict=True):
                partial = [more for each in partial for more in self._matches(part, name, each)]
            found += partial
        return found

    def _is_scalar(self, name: str, number: float) -> bool:
        tensor = self._constants.get(name)
        if tensor is None or tensor.data_type != TensorProto.FLOAT or math.prod(tensor.dims) != 1:
            return False
        return math.isclose(numpy_helper.to_array(tensor).item(), number, rel_tol=1e-6)


def _rewrite(graph: GraphProto, rule: Callable[[Matcher, str], list[NodeProto] | None]) -> int:
    matcher = Matcher(graph)
    return replace_nodes(graph, lambda node: rule(matcher, node.output[0]) if node.output else None)


def _hard_swish(matcher: Matcher, output: str) -> list[NodeProto] | None:
    if not (found := next(matcher.matches(HARD_SWISH, output), None)):
        return None
    return [
        helper.make_node("HardSigmoid", [found["x"]], [f"{output}/gate"], alpha=1 / 6, beta=0.5),
        helper.make_node("Mul", [found["x"], f"{output}/gate"], [output]),
    ]


def _tanh_gelu(matcher: Matcher, output: str) -> list[NodeProto] | None:
    found = next(matcher.matches(TANH_GELU, output), None)
    return [helper.make_node("FastGelu", [found["x"]], [output], domain="com.microsoft")] if found else None


def _one_hot_product(matcher: Matcher, output: str) -> list[NodeProto] | None:
    """Multiplying a one-hot vector by a table looks up a row. An index outside the table gives zeros."""
    for found in matcher.matches(ONE_HOT_PRODUCT, output):
        classes, table, shape = (
            matcher.constant(found["classes"]),
            matcher.constant(found["table"]),
            matcher.shape(found["x"]),
        )
        if classes is None or table is None or classes.dtype.kind != "i" or table.ndim != 2:
            continue
        counts_up = classes.shape[-1:] == (len(table),) and np.array_equal(classes.ravel(), np.arange(len(table)))
        # Where the last size is unknown, Squeeze fails on any other than 1.
        if counts_up and 0 < classes.ndim <= len(shape) and shape[-1] <= 1 and np.isfinite(table).all():
            axis, lowest, highest, padded = (
                add_constant(matcher.graph, f"{output}/{name}", value)
                for name, value in (
                    ("axis", np.array([-1])),
                    ("lowest", np.array(-1)),
                    ("highest", np.array(len(table))),
                    ("table", np.pad(table, ((0, 1), (0, 0)))),
                )
            )
            return [
                helper.make_node("Squeeze", [found["x"], axis], [f"{output}/squeezed"]),
                helper.make_node("Cast", [f"{output}/squeezed"], [f"{output}/wide"], to=TensorProto.INT64),
                helper.make_node("Clip", [f"{output}/wide", lowest, highest], [f"{output}/row"]),
                helper.make_node("Gather", [padded, f"{output}/row"], [output]),
            ]
    return None
