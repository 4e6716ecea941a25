"""Keeping frozen batch normalization frozen.

The training wheel makes every such node use and record each batch's statistics. A few small batches on a device
would then spoil layers that the user never meant to train.
"""

from collections.abc import Collection, Iterator

import numpy as np
import onnx

from ortsmith.models.training.weights import stored_tensors

DEFAULT_EPSILON = 1e-5


def freeze_normalization(model: onnx.ModelProto, trainable: Collection[str]) -> None:
    """Where neither the scale nor the shift is trained, the node becomes a Mul and an Add by constants."""
    graph = model.graph
    if not any(node.op_type == "BatchNormalization" for node in graph.node):
        return
    inferred = onnx.shape_inference.infer_shapes(model).graph
    ranks = {value.name: len(value.type.tensor_type.shape.dim) for value in (*inferred.input, *inferred.value_info)}
    stored, nodes = stored_tensors(graph), list(graph.node)
    del graph.node[:]
    for node in nodes:
        is_frozen = all(name in stored and name not in trainable for name in node.input[1:])
        if node.op_type == "BatchNormalization" and is_frozen and ranks.get(node.input[0]):
            graph.node.extend(_as_affine(node, ranks[node.input[0]], stored, graph))
        else:
            graph.node.append(node)


def _as_affine(
    node: onnx.NodeProto, rank: int, stored: dict[str, onnx.TensorProto], graph: onnx.GraphProto
) -> Iterator[onnx.NodeProto]:
    by_channel = (-1, *[1] * (rank - 2))
    scale, shift, mean, variance = (onnx.numpy_helper.to_array(stored[name]) for name in node.input[1:])
    epsilon = next((each.f for each in node.attribute if each.name == "epsilon"), DEFAULT_EPSILON)
    factor = scale / np.sqrt(variance + epsilon)
    value = node.input[0]
    for operator, operand, result in (
        ("Mul", factor, f"{node.output[0]}::scaled"),
        ("Add", shift - mean * factor, node.output[0]),
    ):
        graph.initializer.append(onnx.numpy_helper.from_array(operand.reshape(by_channel), f"{result}::operand"))
        yield onnx.helper.make_node(operator, [value, f"{result}::operand"], [result])
        value = result
