"""Pooling, resizing and normalizing: anchors that fold no weights."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ortsmith.models.fused.anchor import Anchor, Destination
from ortsmith.models.fused.graph import Node
from ortsmith.models.fused.layouts import channels_last
from ortsmith.models.fused.names import Order
from ortsmith.models.fused.program import Term, gated, rewritten
from ortsmith.models.fused.shapes import Shapes

NARROWEST = 4
"""The floats in the narrowest vector, and so the fewest channels for a kernel that works along them."""
PADDINGS = {"NOTSET": 0, "VALID": 0, "SAME_UPPER": 1, "SAME_LOWER": 2}
LARGEST, MEAN_INSIDE, MEAN_WITH_PADDING, SUM = range(4)
POOLINGS = {
    **dict.fromkeys(("MaxPool", "GlobalMaxPool", "ReduceMax"), LARGEST),
    **dict.fromkeys(("AveragePool", "GlobalAveragePool", "ReduceMean"), MEAN_INSIDE),
}
ORIGINS = ("asymmetric", "half_pixel", "pytorch_half_pixel", "align_corners")
SAMPLINGS = ("linear", "floor", "ceil", "round_prefer_floor", "round_prefer_ceil")


@dataclass
class Plain(Anchor):
    operator: str
    attributes: dict[str, Any]
    takes: Order = ()
    further: Sequence[str] = field(default_factory=tuple)

    @property
    def order(self) -> Order:
        return () if self.attributes.get("flattens") else self.takes

    def add_to(self, destination: Destination, steps: Term) -> None:
        inputs = [destination.layouts.take(self.node.inputs[0], self.takes, self.node), *self.further]
        destination.add(self.operator, inputs, rewritten(steps, gated), self.node, **self.attributes)


def window_of(node: Node, kernel: Sequence[int]) -> dict[str, Any] | None:
    axes, padding = len(kernel), node.get("auto_pad") or "NOTSET"
    window = {name: node.get(name) or [1] * axes for name in ("strides", "dilations")}
    pads = (padding == "NOTSET" and node.get("pads")) or [0] * 2 * axes
    if padding not in PADDINGS or min(pads) < 0 or (PADDINGS[padding] and max(window["dilations"]) > 1):
        return None
    # With a stride beyond the kernel, ONNX Runtime's padding is negative.
    if PADDINGS[padding] and any(stride > size for stride, size in zip(window["strides"], kernel, strict=True)):
        return None
    return window | {"kernel": list(kernel), "pads": pads, "padding": PADDINGS[padding]}


def _whole_image(axes: int) -> dict[str, Any]:
    return {"kernel": [0] * axes, "strides": [1] * axes, "dilations": [1] * axes, "pads": [0] * 2 * axes}


def image_anchor_of(node: Node, shapes: Shapes) -> Plain | None:
    dims = shapes.dims(node.inputs[0])
    if not dims or len(dims) not in (3, 4):
        return None
    if node.kind in ("Resize", "Upsample"):
        return _resizing(node, len(dims))
    attributes = _pooling(node, len(dims)) if node.kind in POOLINGS and (dims[1] or 0) >= NARROWEST else None
    return Plain(node, "Pool", attributes, channels_last(len(dims))) if attributes else None


def column_sums_of(node: Node, shapes: Shapes) -> Plain | None:
    """A sum over the middle of three axes pools an image whose channels are already last."""
    dims = shapes.dims(node.inputs[0]) if node.kind == "ReduceSum" else None
    if not dims or len(dims) != 3 or (dims[2] or 0) < NARROWEST or node.numbers("axes", 1) not in ([1], [-2]):
        return None
    return Plain(node, "Pool", _whole_image(1) | {"pooling": SUM, "flattens": 1 - node.get("keepdims", 1)})


def _pooling(node: Node, rank: int) -> dict[str, Any] | None:
    pooling = MEAN_WITH_PADDING if node.get("count_include_pad") else POOLINGS[node.kind]
    if node.kind.startswith("Global"):
        return _whole_image(rank - 2) | {"pooling": pooling}
    if node.kind.startswith("Reduce"):
        is_spatial = sorted(axis % rank for axis in node.numbers("axes", 1) or ()) == [*range(2, rank)]
        attributes = _whole_image(rank - 2) | {"pooling": pooling, "flattens": 1 - node.get("keepdims", 1)}
        return attributes if is_spatial else None
    window = window_of(node, kernel := node.get("kernel_shape"))
    if not window or max(window["dilations"]) > 1:
        return None
    ceils, reaches = node.get("ceil_mode", 0), window["pads"]
    if ceils and (pooling == MEAN_WITH_PADDING or node.get("auto_pad", "NOTSET") != "NOTSET"):
        return None
    if ceils:
        reaches = [pad + stride - 1 for pad, stride in zip(reaches, [1] * len(kernel) + window["strides"], strict=True)]
    # Releases disagree about a window that lies wholly in the padding.
    is_inside = all(reach < size for reach, size in zip(reaches, kernel * 2, strict=True))
    return window | {"pooling": pooling, "ceils": ceils} if is_inside else None


def _resizing(node: Node, rank: int) -> Plain | None:
    is_old, mode = len(node.inputs) <= 2, node.get("mode", "nearest")
    scales = node.numbers("scales", 1 if is_old else 2)
    origin = "asymmetric" if is_old else node.get("coordinate_transformation_mode", "half_pixel")
    sampling = mode if mode != "nearest" else "floor" if is_old else node.get("nearest_mode", "round_prefer_floor")
    if origin not in ORIGINS or sampling not in SAMPLINGS or node.get("axes") or node.get("antialias"):
        return None
    if scales and len(scales) == rank and scales[:2] == [1, 1] and not (is_old and min(scales) < 1):
        target = node.graph.add_constant(f"{node.output} scales", np.array(scales, np.float32))
    elif (
        scales
        or not (target := node.input(3))
        or node.get("keep_aspect_ratio_policy", "stretch") != "stretch"
        or ((sizes := node.numbers("sizes", 3)) and sizes[1] != (node.graph.declared_dims(node.inputs[0]) or [0, 0])[1])
    ):
        return None
    attributes = {"origin": ORIGINS.index(origin), "sampling": SAMPLINGS.index(sampling)}
    return Plain(node, "Resize", attributes, channels_last(rank), [target])


def normalization_of(node: Node, shapes: Shapes) -> Plain | None:
    centers = {"LayerNormalization": 1, "SimplifiedLayerNormalization": 0}.get(node.kind)
    scale, bias = node.constant(1), node.constant(2)
    is_last = node.get("axis", -1) in (-1, (shapes.rank(node.inputs[0]) or 0) - 1)
    if centers is None or not is_last or not scale or len(scale.shape) != 1 or scale.size < NARROWEST:
        return None
    if node.input(2) and (not bias or bias.shape != scale.shape):
        return None
    shift = bias.name if bias else node.graph.add_constant(f"{node.output} bias", np.zeros(scale.size, np.float32))
    attributes = {"centers": centers, "epsilon": [float(node.get("epsilon", 1e-5))]}
    return Plain(node, "Normalize", attributes, (), [scale.name, shift])
