"""Steps that store weights in fewer bits, and need no calibration."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from ortsmith.config.optimize import Int4, Lossy
from ortsmith.models.protos import all_graphs, all_nodes
from ortsmith.transforms.graphs import (
    NoEffect,
    add_constant,
    attribute,
    channel_axis,
    import_contrib,
    prune,
    replace_nodes,
    weighted_nodes,
)

NO_WEIGHTS = "it finds no float32 weight that it can quantize"
INT8_ARITHMETIC = 4


def rounded(weight: NDArray[Any], axis: int, largest: int = 127) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """The integers, and a scale for each index along the axis, shaped to multiply them."""
    others = tuple(each for each in range(weight.ndim) if each != axis)
    scales = np.abs(weight).max(others, keepdims=True) / np.float32(largest)
    scales[scales == 0] = 1
    return np.rint(weight / scales).astype(np.int8), scales


def quantize_tables(model: ModelProto, kept: Collection[str]) -> int:
    """Gives each row of an embedding table its own scale. ONNX Runtime's quantizer has one for the whole table."""
    tables = {node.name: each for _, node, each in weighted_nodes(model) if node.op_type == "Gather"}
    stored: set[tuple[int, str]] = set()

    def lookup(graph: GraphProto, node: NodeProto) -> list[NodeProto] | None:
        if node.name not in tables or node.name in kept:
            return None
        table, indices, output = tables[node.name], node.input[1], node.output[0]
        if (id(graph), table.name) not in stored:
            stored.add((id(graph), table.name))
            rows, scales = rounded(numpy_helper.to_array(table), 0)
            add_constant(graph, f"{table.name}/rows", rows)
            add_constant(graph, f"{table.name}/scales", scales)
        return [
            helper.make_node("Gather", [f"{table.name}/rows", indices], [f"{output}/rows"], node.name),
            helper.make_node("Gather", [f"{table.name}/scales", indices], [f"{output}/scales"]),
            helper.make_node("Cast", [f"{output}/rows"], [f"{output}/unscaled"], to=TensorProto.FLOAT),
            helper.make_node("Mul", [f"{output}/unscaled", f"{output}/scales"], [output]),
        ]

    graphs = list(all_graphs(model))
    count = sum(replace_nodes(graph, partial(lookup, graph)) for graph in graphs)
    _prune_all(model)
    return count


def split_gemms(model: ModelProto) -> None:
    """Makes each a MatMul and an Add. ONNX Runtime's int4 quantizer skips Gemm, and its int8 one, which splits it
    too, transposes a weight in place although other nodes may read it."""
    weights = {node.name: weight for _, node, weight in weighted_nodes(model) if node.op_type == "Gemm"}

    def split(graph: GraphProto, node: NodeProto) -> list[NodeProto] | None:
        options = attribute(node, "alpha", 1), attribute(node, "beta", 1), attribute(node, "transA", 0)
        if node.name not in weights or options != (1, 1, 0):
            return None
        source, weight, *bias = filter(None, node.input)
        if attribute(node, "transB", 0):
            weight = add_constant(graph, f"{node.output[0]}/weight", numpy_helper.to_array(weights[node.name]).T)
        product = f"{node.output[0]}/product" if bias else node.output[0]
        addition = [helper.make_node("Add", [product, *bias], node.output)] if bias else []
        return [helper.make_node("MatMul", [source, weight], [product], node.name), *addition]

    for graph in list(all_graphs(model)):
        replace_nodes(graph, partial(split, graph))
    _prune_all(model)


def weights_int8(model: ModelProto, options: Lossy) -> ModelProto:
    count = quantize_tables(model, options.keep_float)
    restored: set[tuple[int, str]] = set()
    for graph, node, weight in list(weighted_nodes(model)):
        if node.op_type == "Gather" or node.name in options.keep_float:
            continue
        axis = channel_axis(node, weight)
        name = node.input[1] = f"{weight.name}/{axis}"
        if (id(graph), name) not in restored:
            restored.add((id(graph), name))
            integers, scales = rounded(numpy_helper.to_array(weight), axis)
            inputs = [
                add_constant(graph, f"{name}/int8", integers),
                add_constant(graph, f"{name}/scales", scales.ravel()),
            ]
            graph.node.insert(0, helper.make_node("DequantizeLinear", inputs, [name], axis=axis))
    if not count + len(restored):
        raise NoEffect(NO_WEIGHTS)
    _prune_all(model)
    return model


def weights_int4(model: ModelProto, options: Int4) -> ModelProto:
    try:
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer as Quantizer
    except ImportError:  # its name before 1.22
        from onnxruntime.quantization.matmul_4bits_quantizer import MatMul4BitsQuantizer as Quantizer

    count = quantize_tables(model, options.keep_float)
    split_gemms(model)
    chosen = {node.name for _, node, _ in weighted_nodes(model)} - set(options.keep_float)
    quantizer = Quantizer(
        model,
        block_size=options.block_size,
        accuracy_level=INT8_ARITHMETIC,
        nodes_to_exclude=[node.name for node in all_nodes(model) if node.name not in chosen],
    )
    quantizer.process()
    model = quantizer.model.model
    if not count and not any(node.op_type == "MatMulNBits" for node in all_nodes(model)):
        raise NoEffect(NO_WEIGHTS)
    import_contrib(model)
    return model


def to_fp16(model: ModelProto, kept: Sequence[str]) -> ModelProto:
    from onnxruntime.transformers.float16 import convert_float_to_float16

    halved: ModelProto = convert_float_to_float16(model, keep_io_types=True, node_block_list=list(kept))
    weights = (each for graph in all_graphs(halved) for each in graph.initializer)
    if not any(each.data_type == TensorProto.FLOAT16 for each in weights):
        raise NoEffect("it finds no float32 weight to halve")
    return halved


def _prune_all(model: ModelProto) -> None:
    for graph in reversed(list(all_graphs(model))):
        prune(graph)
