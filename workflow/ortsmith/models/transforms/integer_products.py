"""Matrix products in 8 bits, with a scale for each column and the input's range found at each run.

ONNX Runtime's quantizer gives the same nodes, but rounds one column at a time and copies the model several times.
"""

from collections.abc import Collection
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from ortsmith.models.graph.protos import all_graphs
from ortsmith.models.transforms.graphs import add_constant, prune_all, replace_nodes, weighted_nodes
from ortsmith.models.transforms.weights import Rounded, rounded

PARTS = ("columns", "column scales", "column zeros")


def quantize_products(model: ModelProto, chosen: Collection[str], largest: int) -> dict[str, Rounded]:
    """Of the chosen nodes, each MatMul with a matrix. Returns the rounded weights by name."""
    products = {
        node.name
        for _, node, weight in weighted_nodes(model, ["MatMul"])
        if node.name in chosen and len(weight.dims) == 2
    }
    graphs, weights = list(all_graphs(model)), dict[str, Rounded]()
    read = {node.input[1] for graph in graphs for node in graph.node if node.name in products}
    for graph in graphs:
        for weight in [each for each in graph.initializer if each.name in read and len(each.dims) == 2]:
            integers, scales = weights[weight.name] = rounded(numpy_helper.to_array(weight), 1, largest)
            values: list[NDArray[Any]] = [integers, scales.ravel(), np.zeros(scales.size, np.int8)]
            for part, value in zip(PARTS, values, strict=True):
                add_constant(graph, f"{weight.name}/{part}", value)
    for graph in graphs:
        replace_nodes(graph, partial(_in_integers, products))
    prune_all(model)
    return weights


def _in_integers(products: Collection[str], node: NodeProto) -> list[NodeProto] | None:
    if node.name not in products:
        return None
    columns, column_scales, column_zeros = (f"{node.input[1]}/{part}" for part in PARTS)
    rows, scale, zero, sums, unscaled, scales = (
        f"{node.output[0]}/int8/{part}" for part in ("rows", "scale", "zero", "sums", "unscaled", "scales")
    )
    return [
        helper.make_node("DynamicQuantizeLinear", [node.input[0]], [rows, scale, zero]),
        helper.make_node("MatMulInteger", [rows, columns, zero, column_zeros], [sums], node.name),
        helper.make_node("Cast", [sums], [unscaled], to=TensorProto.FLOAT),
        helper.make_node("Mul", [scale, column_scales], [scales]),
        helper.make_node("Mul", [unscaled, scales], node.output, f"{node.name}/scaled"),
    ]
