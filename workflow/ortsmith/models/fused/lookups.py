"""A product with one-hot rows, which is how JAX exports an embedding."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from onnx import TensorProto

from ortsmith.models.fused.anchor import Anchor, Destination
from ortsmith.models.fused.graph import Node
from ortsmith.models.fused.program import Term
from ortsmith.models.fused.shapes import Shapes


@dataclass
class LookUp(Anchor):
    indices: str
    first: int

    def add_to(self, destination: Destination, steps: Term) -> None:
        destination.add("LookUp", [self.indices, self.node.inputs[1]], steps, self.node, first=self.first)


def lookup_of(node: Node, shapes: Shapes, makers: Mapping[str, Node]) -> LookUp | None:
    cast, table = makers.get(node.inputs[0]), node.constant(1)
    equal = makers.get(cast.inputs[0]) if cast and cast.kind == "Cast" else None
    if node.kind != "MatMul" or not table or not equal or equal.kind != "Equal" or not (keys := equal.constant(1)):
        return None
    dims = shapes.dims(indices := equal.inputs[0])
    if (
        node.graph.element_type(indices) != TensorProto.INT32
        or not dims
        or dims[-1] != 1
        or len(dims) < len(keys.shape)
    ):
        return None
    if len(table.shape) != 2 or not keys.size or (keys.size,) * 2 != (table.shape[0], *keys.shape[-1:]):
        return None
    values = keys.array().ravel().astype(np.int64)
    return LookUp(node, indices, int(values[0])) if (np.diff(values) == 1).all() else None
