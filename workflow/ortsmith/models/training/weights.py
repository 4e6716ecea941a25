"""A model's weights: where they are, and which of them a gradient can sensibly change."""

import math
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

import onnx

from ortsmith.base.errors import OrtsmithError, did_you_mean
from ortsmith.models.graph.protos import nested_nodes

# From this input on, a float tensor is a setting of the operator.
FIRST_SETTING = {"Resize": 1, "Upsample": 1, "Clip": 1, "Pow": 1, "Pad": 1, "Dropout": 1, "Range": 0, "OneHot": 1}
FIRST_SETTING |= {"QuantizeLinear": 1, "DequantizeLinear": 1}
FIRST_STATISTIC = {"BatchNormalization": 3}
SHOWN_NAMES = 5


def stored_tensors(graph: onnx.GraphProto) -> dict[str, onnx.TensorProto]:
    """The graph's own messages, by the name of their value. Some exporters keep weights in Constant nodes."""
    constants = {
        node.output[0]: attribute.t
        for node in graph.node
        for attribute in node.attribute
        if node.op_type == "Constant" and attribute.name == "value"
    }
    return constants | {tensor.name: tensor for tensor in graph.initializer}


def split_weights(graph: onnx.GraphProto, patterns: Sequence[str], where: str) -> tuple[list[str], list[str]]:
    """The trainable ones, and the frozen ones."""
    settings, statistics = set(_inputs_from(graph, FIRST_SETTING)), set(_inputs_from(graph, FIRST_STATISTIC))
    stored = stored_tensors(graph)
    floats = {  # in the order of their use
        name: stored[name]
        for node in nested_nodes(graph.node)
        for name in node.input
        if name in stored and stored[name].data_type == onnx.TensorProto.FLOAT and name not in settings
    }
    # A single number is usually a constant of a formula, so only its own name makes it trainable.
    kept = statistics | set(_biases(graph))
    weights = [name for name, tensor in floats.items() if math.prod(tensor.dims) > 1 or name in kept]
    choices = [name for name in weights if name not in statistics]
    trainable: set[str] = set()
    for pattern in patterns:
        named = pattern in floats and pattern not in statistics
        matches = [pattern] if named else [name for name in choices if fnmatchcase(name, pattern)]
        if not matches:
            hint = did_you_mean(pattern, choices) or f" The last ones are {', '.join(choices[-SHOWN_NAMES:])}."
            raise OrtsmithError(
                f"{where}.trainable: `{pattern}` matches no float32 weight that the loss depends on."
                + (hint if choices else " The model has none.")
            )
        trainable.update(matches)
    return [name for name in floats if name in trainable], [name for name in weights if name not in trainable]


def _inputs_from(graph: onnx.GraphProto, first: dict[str, int]) -> Iterator[str]:
    for node in nested_nodes(graph.node):
        yield from node.input[first.get(node.op_type, len(node.input)) :]


def _biases(graph: onnx.GraphProto) -> Iterator[str]:
    products = {node.output[0] for node in graph.node if node.op_type == "MatMul"}
    for node in graph.node:
        if node.op_type in ("Gemm", "Conv") or (node.op_type == "Add" and products.intersection(node.input)):
            yield from node.input
