"""Convolutions and matrix products whose weights are constant."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ortsmith.models.cases.values import Tensor
from ortsmith.models.fused.anchor import Anchor, Destination
from ortsmith.models.fused.elementwise import ACTIVATIONS
from ortsmith.models.fused.graph import Constant, Graph, Node
from ortsmith.models.fused.layouts import channels_last
from ortsmith.models.fused.names import Order
from ortsmith.models.fused.program import RESULT, Code, Term, affine, gated, merged, rewritten, split_activation, step
from ortsmith.models.fused.shapes import CONVOLUTIONS, Shapes
from ortsmith.models.fused.weights import PANEL, Weights
from ortsmith.models.fused.windows import NARROWEST, window_of

GEMMS = ("Gemm", "com.microsoft.FusedGemm")
MATMULS = ("MatMul", "com.microsoft.FusedMatMul")
FEW_WEIGHTS = 4096
FEW_COLUMNS = 8


class Sharing:
    """Which weights can be rearranged without being stored twice."""

    def __init__(self, graph: Graph) -> None:
        self._uses: defaultdict[str, list[object]] = defaultdict(list, {name: [None] for name in graph.outputs})
        for node in graph.all_nodes():
            for position, name in enumerate(node.inputs):
                self._uses[name].append((node.operator.removeprefix("Fused"), position, node.get("transB", 0)))

    def allows(self, weights: Constant) -> bool:
        uses = {*self._uses[weights.name], *self._uses[weights.record["name"]][weights.is_widened :]}
        return weights.size > 0 and (weights.size < FEW_WEIGHTS or len(uses) == 1)

    def is_shared(self, weights: Constant) -> bool:
        return len(self._uses[weights.name]) > 1


@dataclass
class Product(Anchor):
    weights: Weights
    operator: str
    attributes: dict[str, Any]
    rank: int
    """Of an image. For a matrix product, the lowest that its result can have."""
    enlarging: dict[str, Any] | None = None
    """A transposed convolution is a plain one with a set of filters for each place in its stride."""

    @property
    def order(self) -> Order:
        return () if self.operator == "MatMul" else channels_last(self.rank)

    def steps(self, term_of: Callable[[str], Term]) -> Term:
        node = self.node
        steps: Term = RESULT if node.get("alpha", 1) == 1 else affine(RESULT, node.get("alpha"))
        if node.kind in GEMMS and node.input(2) and (beta := node.get("beta", 1)):
            steps = step(
                Code.ADD, steps, term_of(node.inputs[2]) if beta == 1 else affine(term_of(node.inputs[2]), beta)
            )
        if node.input(3):
            steps = step(Code.ADD, steps, term_of(node.inputs[3]))
        if not (activation := node.get("activation")):
            return steps
        named = [node.get(f"activation_{name}") for name in ("alpha", "beta")]
        return ACTIVATIONS[activation](
            steps, *node.get("activation_params", [each for each in named if each is not None])
        )

    def add_to(self, destination: Destination, steps: Term) -> None:
        node, layouts = self.node, destination.layouts
        steps = self.weights.fold(steps, self.rank - 2 if self.order else 0, self.rank)
        activation, steps = split_activation(rewritten(rewritten(steps, gated), merged))
        attributes = self.attributes | {"activation": [*map(float, activation)]}
        copies = math.prod(self.enlarging["strides"]) if self.enlarging else 1
        inputs = [layouts.take(node.inputs[0], self.order, node)]
        inputs += self.weights.inputs(node, self.operator != "DepthwiseConv", copies)
        if not self.enlarging:
            return destination.add(self.operator, inputs, steps, node, **attributes)
        places = node.graph.declare(f"{node.output} by place")
        layouts.nodes.append(Node.own(self.operator, inputs, places, node, **attributes))
        return destination.add("Enlarge", [places], steps, node, **self.enlarging)


def product_of(node: Node, shapes: Shapes, sharing: Sharing) -> Product | None:
    source = node.constant(1)
    if not source or not sharing.allows(source) or node.get("activation", "Relu") not in ACTIVATIONS:
        return None

    def weights(arrangement: str, matrices: Callable[[Tensor], Tensor], filters: int, groups: int = 1) -> Weights:
        bias = node.constant(2) if "Conv" in node.operator else None
        values = bias.array().astype(np.float64) if bias else np.zeros(filters)
        return Weights(source, arrangement, matrices, groups, values, sharing.is_shared(source))

    if node.kind in (*GEMMS, *MATMULS) and len(source.shape) == 2:
        return _matrix_product(node, source, weights, shapes)
    if len(source.shape) not in (3, 4) or (node.input(2) and not node.constant(2)):
        return None
    if node.kind in CONVOLUTIONS:
        return _convolution(node, source, weights)
    return _transposed(node, source, weights) if node.kind == "ConvTranspose" else None


def _matrix_product(node: Node, source: Constant, weights: Callable[..., Weights], shapes: Shapes) -> Product | None:
    is_transposed = bool(node.get("transB"))
    channels, filters = source.shape[::-1] if is_transposed else source.shape
    if any(map(node.get, ("transA", "transBatchA", "transBatchB"))) or (
        filters < FEW_COLUMNS and channels > FEW_WEIGHTS
    ):
        return None
    arranged = weights(
        "transposed" if is_transposed else "packed", lambda w: (w.T if is_transposed else w)[None], filters
    )
    rank = 2 if node.kind in GEMMS else shapes.rank(node.inputs[0]) or 1
    return Product(node, arranged, "MatMul", {"channels": channels, "filters": filters}, rank)


def _convolution(node: Node, source: Constant, weights: Callable[..., Weights]) -> Product | None:
    (filters, each, *kernel), groups = source.shape, node.get("group", 1)
    if not (window := window_of(node, kernel)):
        return None
    attributes = window | {"channels": each * groups, "filters": filters, "groups": groups}
    if each == 1 and filters == groups >= NARROWEST:
        by_tap = weights("by tap", lambda w: w.reshape(filters, -1).T[None], filters)
        return Product(node, by_tap, "DepthwiseConv", attributes, len(source.shape))
    if groups > 1 and min(each, filters // groups) < NARROWEST:
        return None

    def matrices(array: Tensor) -> Tensor:
        return np.moveaxis(array, 1, -1).reshape(groups, filters // groups, -1).swapaxes(1, 2)

    arranged = weights(f"in {groups} groups", matrices, filters, groups)
    return Product(node, arranged, _dense_operator(attributes), attributes, len(source.shape))


def _dense_operator(attributes: dict[str, Any]) -> str:
    """Where Winograd's method is possible, its kernel decides at each run whether that pays."""
    long = [size for size in attributes["kernel"] if size > 1]
    fits = long and all(size in ((3, 5, 7) if len(long) == 1 else (3, 5)) for size in long)
    is_wide = min(attributes["channels"], attributes["filters"]) >= PANEL and attributes["groups"] == 1
    return "WinogradConv" if fits and is_wide and math.prod(attributes["strides"]) == 1 else "Conv"


def _transposed(node: Node, source: Constant, weights: Callable[..., Weights]) -> Product | None:
    (channels, filters, *kernel), window = source.shape, window_of(node, source.shape[2:])
    if (
        not window
        or window["padding"]
        or node.get("output_shape")
        or max(node.get("group", 1), *window["dilations"]) > 1
    ):
        return None
    axes, strides, extra = len(kernel), window["strides"], node.get("output_padding", [0] * len(kernel))
    cut = [*window["pads"][:axes], *(pad - more for pad, more in zip(window["pads"][axes:], extra, strict=True))]
    if any(size % stride for size, stride in zip(kernel, strides, strict=True)) or min(cut) < 0:
        return None
    taps = [size // stride for size, stride in zip(kernel, strides, strict=True)]
    # Whole strides that would be cut off are not computed.
    spared = [min(size - 1, pad // stride) for size, pad, stride in zip(taps * 2, cut, strides * 2, strict=True)]

    def matrices(array: Tensor) -> Tensor:
        split = array.reshape(channels, filters, *(each for pair in zip(taps, strides, strict=True) for each in pair))
        tap_axes, place_axes = range(2, 2 + 2 * axes, 2), range(3, 2 + 2 * axes, 2)
        return (
            np.flip(split, tuple(tap_axes))
            .transpose(*tap_axes, 0, *place_axes, 1)
            .reshape(1, math.prod(taps) * channels, -1)
        )

    ones = [1] * axes
    attributes = window | {"kernel": taps, "strides": ones, "channels": channels, "groups": 1}
    attributes |= {
        "filters": filters * math.prod(strides),
        "pads": [a - 1 - b for a, b in zip(taps * 2, spared, strict=True)],
    }
    left = [pad - whole * stride for pad, whole, stride in zip(cut, spared, strides * 2, strict=True)]
    enlarging = window | {"kernel": ones, "pads": left}
    arranged = weights(f"for strides {strides}", matrices, filters)
    return Product(node, arranged, _dense_operator(attributes), attributes, axes + 2, enlarging)
