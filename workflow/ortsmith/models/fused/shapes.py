"""What is known of a graph's shapes before it runs."""

from collections.abc import Hashable, Sequence
from functools import cache
from itertools import zip_longest

from onnx import TensorProto

from ortsmith.models.fused.elementwise import EXPRESSIONS
from ortsmith.models.fused.graph import Dims, Graph, Node

CONVOLUTIONS = ("Conv", "com.microsoft.FusedConv")
KEEP_CHANNELS = ("MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool", "Resize", "Upsample")
SAME_SHAPE = ("Softmax", "LayerNormalization", "BatchNormalization", "com.microsoft.SkipLayerNormalization")


class Shapes:
    """ONNX's inference gives up after a computed shape, even where the rank is plain."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._makers = graph, graph.makers()
        self._elements = cache(self._find_elements)
        self._inferred: dict[str, Dims | None] = {}
        for node in graph.nodes:
            for name in node.outputs if node.kind == "Split" else node.outputs[:1]:
                declared = graph.declared_dims(name)
                if declared is None:
                    self._inferred[name] = self._infer(node)
                elif None in declared and len(found := self._infer(node) or ()) == len(declared):
                    self._inferred[name] = tuple(a or b for a, b in zip(declared, found, strict=True))

    def dims(self, name: str) -> Dims | None:
        return self._inferred[name] if name in self._inferred else self._graph.declared_dims(name)

    def rank(self, name: str) -> int | None:
        return None if (dims := self.dims(name)) is None else len(dims)

    def is_repeated(self, name: str, within: str) -> bool:
        """It seems to be broadcast to the other's shape. Only speed depends on the answer."""
        small, large = self.dims(name), self.dims(within)
        if small is None or large is None:
            return False
        return any(a == 1 != b for a, b in zip_longest(small[::-1], large[::-1], fillvalue=1))

    def size(self, name: str, axis: int) -> Hashable:
        """Two sizes that compare equal are equal in every run. The rank must be known."""
        axis %= self.rank(name) or 1
        maker = self._makers.get(name)
        sizes = self._elements(maker.inputs[1]) if maker and maker.kind == "Reshape" else None
        return sizes[axis] if sizes and sizes[axis] not in (0, -1) else (name, axis)

    def _find_elements(self, name: str) -> Sequence[Hashable] | None:
        """Of a shape, or of one size."""
        if constant := self._graph.constant(name):
            return constant.array().ravel().tolist()
        node = self._makers.get(name)
        if node and node.kind == "Concat":
            parts = [self._elements(each) for each in node.inputs]
            return [size for part in parts for size in part or ()] if all(parts) else None
        if node and (node.kind == "Unsqueeze" or (node.kind == "Cast" and self._holds_sizes(node))):
            return self._elements(node.inputs[0])
        if node and node.kind == "Gather" and (index := node.constant(1)) and index.size == 1:
            shape = self._makers.get(node.inputs[0])
            if shape and shape.kind == "Shape" and not shape.get("start") and shape.get("end") is None:
                return [self.size(shape.inputs[0], index.array().item())] if self.rank(shape.inputs[0]) else [name]
        return [name] if self._graph.declared_dims(name) in ((), (1,)) else None

    def _holds_sizes(self, cast: Node) -> bool:
        return {*map(self._graph.element_type, (cast.inputs[0], cast.output))} <= {TensorProto.INT32, TensorProto.INT64}

    def _infer(self, node: Node) -> Dims | None:
        first = self.dims(node.input(0))
        if node.kind in CONVOLUTIONS and (weights := node.constant(1)):
            return (None, weights.shape[0], *[None] * (len(weights.shape) - 2))
        if node.kind == "Reshape" and len(node.inputs) > 1:
            if sizes := self._elements(node.inputs[1]):
                return tuple(size if isinstance(size, int) and size > 0 else None for size in sizes)
            length = self.dims(node.inputs[1])
            return (None,) * length[0] if length and length[0] else None
        if node.kind == "Expand" and first and (sizes := self._elements(node.inputs[1])):
            return _broadcast([first, tuple(size if isinstance(size, int) else None for size in sizes)])
        if node.kind == "Transpose" and (perm := node.get("perm")):
            return tuple(first[axis] if first and len(first) == len(perm) else None for axis in perm)
        if first and len(first) > 2 and node.kind in KEEP_CHANNELS:
            return (*first[:2], *[1 if node.kind.startswith("Global") else None] * (len(first) - 2))
        if node.kind in SAME_SHAPE:
            return first
        if first and node.kind in ("Slice", "Split", "Concat", "Pad"):
            return (None,) * len(first)
        if first and node.kind in ("Squeeze", "Unsqueeze") and (axes := node.numbers("axes", 1)):
            return (None,) * (len(first) + len(axes) * (-1 if node.kind == "Squeeze" else 1))
        known = [dims for name in node.inputs if name and (dims := self.dims(name)) is not None]
        if len(known) < len(node.reads):
            return None
        if node.kind == "MatMul" and first and (weights := node.constant(1)) and len(weights.shape) == 2:
            return (*first[:-1], weights.shape[1])
        if node.kind in ("MatMul", "com.microsoft.FusedMatMul") and min(map(len, known)) > 1:
            return (None,) * max(map(len, known))
        return _broadcast(known) if node.kind in EXPRESSIONS else None


def _broadcast(shapes: Sequence[Dims]) -> Dims:
    met = [set(sizes) for sizes in zip_longest(*(dims[::-1] for dims in shapes), fillvalue=1)]
    return tuple(1 if sizes == {1} else next(iter(sizes - {1, None}), None) for sizes in met)[::-1]
