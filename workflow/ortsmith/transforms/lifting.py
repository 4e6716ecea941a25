"""Gives convolutions over one dimension a second, since the NCHWc kernels take only two."""

from functools import partial

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from ortsmith.models.protos import all_graphs, all_nodes
from ortsmith.transforms.blocked import BLOCK
from ortsmith.transforms.graphs import (
    AXES_AS_INPUT_OPSET,
    add_constant,
    attribute,
    opset_of,
    prune_all,
    replace_nodes,
    weighted_nodes,
)

HEIGHT = 2
# ONNX Runtime reorders an input only if its channels come in fours. Fewer than a block are read as they are.
CHANNEL_ALIGNMENT = 4
PADS_AS_INPUT_OPSET = 11


def may_have_flat_convolutions(model: ModelProto) -> bool:
    return any(node.op_type == "Conv" and len(attribute(node, "kernel_shape", [0])) == 1 for node in all_nodes(model))


def lift_convolutions(model: ModelProto) -> ModelProto:
    """Takes a model whose constants are folded."""
    weights = {
        node.name: weight
        for _, node, weight in weighted_nodes(model)
        if node.op_type == "Conv" and len(weight.dims) == 3 and weight.dims[0] >= BLOCK
    }

    def lifted(graph: GraphProto, node: NodeProto) -> list[NodeProto] | None:
        return _lifted(graph, node, weights[node.name], opset_of(model)) if node.name in weights else None

    for graph in list(all_graphs(model)):
        replace_nodes(graph, partial(lifted, graph))
    prune_all(model)
    return model


def _lifted(graph: GraphProto, node: NodeProto, tensor: TensorProto, opset: int) -> list[NodeProto]:
    source, output, channels, groups = node.input[0], node.output[0], tensor.dims[1], attribute(node, "group", 1)
    weight, nodes = numpy_helper.to_array(tensor), []
    if (missing := -channels % CHANNEL_ALIGNMENT) and channels > BLOCK and groups == 1 and opset >= PADS_AS_INPUT_OPSET:
        weight = np.pad(weight, ((0, 0), (0, missing), (0, 0)))
        pads = add_constant(graph, f"{output}/pads", np.array([0, 0, 0, 0, missing, 0]))
        nodes.append(helper.make_node("Pad", [source, pads], [source := f"{output}/padded"]))
    inputs = [
        f"{output}/input",
        add_constant(graph, f"{output}/weight", np.expand_dims(weight, HEIGHT)),
        *node.input[2:],
    ]
    before, after = attribute(node, "pads", (0, 0))
    options = {name: [1, *attribute(node, name, [1])] for name in ("strides", "dilations")}
    padding = attribute(node, "auto_pad", b"NOTSET")
    options |= {"pads": [0, before, 0, after]} if padding == b"NOTSET" else {"auto_pad": padding}
    convolution = helper.make_node("Conv", inputs, [f"{output}/lifted"], node.name, group=groups)
    convolution.attribute.extend(helper.make_attribute(name, value) for name, value in options.items())
    return [
        *nodes,
        _reshaping(graph, "Unsqueeze", source, inputs[0], opset),
        convolution,
        _reshaping(graph, "Squeeze", convolution.output[0], output, opset),
    ]


def _reshaping(graph: GraphProto, operator: str, source: str, result: str, opset: int) -> NodeProto:
    if opset < AXES_AS_INPUT_OPSET:
        return helper.make_node(operator, [source], [result], axes=[HEIGHT])
    return helper.make_node(operator, [source, add_constant(graph, f"{result}/axis", np.array([HEIGHT]))], [result])
