"""Steps that store weights in fewer bits, and need no calibration."""

import math
from collections.abc import Collection, Container, Mapping
from functools import partial
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from ortsmith.config.optimize import Lossy, Objective, Weighted
from ortsmith.models.graph.onnx_file import OnnxFile
from ortsmith.models.graph.protos import all_graphs, attribute
from ortsmith.models.graph.weights import is_transposed, weights_of
from ortsmith.models.transforms.graphs import (
    NoEffect,
    add_constant,
    channel_axis,
    opset_of,
    prune_all,
    replace_nodes,
    weighted_nodes,
)
from ortsmith.models.transforms.half import halve
from ortsmith.models.transforms.shape_arithmetic import ShapeArithmetic
from ortsmith.models.transforms.transform import Context, Transform

NO_WEIGHTS = "it finds no float32 weight that it can quantize"
# ONNX Runtime has no kernel that computes these in 8 bits.
STORED_ONLY = ("GRU", "RNN", "ConvTranspose")
RECURRENT = ("GRU", "LSTM", "RNN")
PER_AXIS_OPSET = 13

Rounded = tuple[NDArray[np.int8], NDArray[np.float32]]


def rounded(weight: NDArray[Any], axis: int, largest: int = 127) -> Rounded:
    """The integers, and a scale for each index along the axis, shaped to multiply them."""
    others = tuple(each for each in range(weight.ndim) if each != axis)
    scales = np.abs(weight).max(others, keepdims=True) / np.float32(largest)
    scales[scales == 0] = 1
    return np.rint(weight / scales).astype(np.int8), scales


def tied_lookups(model: ModelProto) -> list[tuple[GraphProto, NodeProto, TensorProto]]:
    """Each lookup in a table that a MatMul reads transposed, with that MatMul's weight."""
    found = list(weighted_nodes(model))
    products = {weight.name: weight for _, node, weight in found if node.op_type == "MatMul"}
    return [
        (graph, node, twin)
        for graph, node, table in found
        if node.op_type == "Gather"
        for twin in [next((each for each in products.values() if is_transposed(each, table)), None)]
        if twin
    ]


def quantize_tables(model: ModelProto, kept: Collection[str], given: Mapping[str, Rounded] = {}) -> int:
    """Gives each row of an embedding table its own scale. ONNX Runtime's quantizer has one for the whole table.

    `given` holds, by lookup, integers that a product has too, so that one copy is saved.
    """
    tables = {node.name: each for _, node, each in weighted_nodes(model) if node.op_type == "Gather"}
    stored: set[tuple[int, str]] = set()

    def lookup(graph: GraphProto, node: NodeProto) -> list[NodeProto] | None:
        if node.name not in tables or node.name in kept:
            return None
        table, indices, output = tables[node.name], node.input[1], node.output[0]
        if (id(graph), table.name) not in stored:
            stored.add((id(graph), table.name))
            rows, scales = given.get(node.name) or rounded(numpy_helper.to_array(table), 0)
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
    prune_all(model)
    return count


def store_in_8_bits(model: ModelProto, operators: Collection[str], kept: Collection[str]) -> int:
    """These operators still compute in float, on weights that each run restores."""
    restored: set[tuple[int, str]] = set()
    for position in (2, 1):
        chosen = [each for each in operators if position == 1 or each in RECURRENT]
        for graph, node, weight in list(weighted_nodes(model, chosen, position)):
            if node.name in kept:
                continue
            axis = channel_axis(node, weight)
            name = node.input[position] = f"{weight.name}/{axis}"
            if (id(graph), name) in restored:
                continue
            restored.add((id(graph), name))
            integers, scales = rounded(numpy_helper.to_array(weight), axis)
            is_per_axis = opset_of(model) >= PER_AXIS_OPSET
            stored = add_constant(graph, f"{name}/int8", integers)
            factors = add_constant(graph, f"{name}/scales", scales.ravel() if is_per_axis else scales)
            if is_per_axis:
                graph.node.insert(0, helper.make_node("DequantizeLinear", [stored, factors], [name], axis=axis))
            else:
                graph.node.insert(0, helper.make_node("Mul", [f"{name}/unscaled", factors], [name]))
                graph.node.insert(0, helper.make_node("Cast", [stored], [f"{name}/unscaled"], to=TensorProto.FLOAT))
    prune_all(model)
    return len(restored)


def float_share(model: ModelProto) -> float:
    """Of the elements of its weights. Biases and scales are vectors, and do not count."""
    weights = [each.tensor for each in weights_of(model) if sum(size > 1 for size in each.tensor.dims) > 1]
    counts = [(math.prod(each.dims) * (1 + each.name.endswith("/int4")), each.data_type) for each in weights]
    total = sum(count for count, _ in counts)
    return sum(count for count, kind in counts if kind == TensorProto.FLOAT) / total if total else 0


def split_gemms(model: ModelProto) -> None:
    """Makes each a MatMul and an Add. MatMulNBits has no Gemm, and ONNX Runtime's int8 quantizer, which splits it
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
    prune_all(model)


class WeightsInt8(Transform):
    name = "weights_int8"
    needs_folding = True
    phase = "lossy"
    lowest_opset = PER_AXIS_OPSET  # for a scale for each channel

    def apply(self, model: ModelProto, options: Lossy, context: Context) -> ModelProto:
        count = quantize_tables(model, options.keep_float)
        if not count + store_in_8_bits(model, {*get_args(Weighted)} - {"Gather"}, options.keep_float):
            raise NoEffect(NO_WEIGHTS)
        return model

    def candidate(self, objective: Objective, file: OnnxFile) -> Lossy | None:
        """It adds work to every run."""
        return Lossy() if objective == "size" else None


class Fp16(Transform):
    name = "fp16"
    needs_folding = True
    phase = "lossy"
    undone_by = "FuseFp16InitializerToFp32NodeTransformer"

    def apply(self, model: ModelProto, options: Lossy, context: Context) -> ModelProto:
        from onnxruntime.transformers.float16 import DEFAULT_OP_BLOCK_LIST

        arithmetic = ShapeArithmetic(model)

        def stays_float(node: NodeProto, floats: Container[str]) -> bool:
            is_listed = node.op_type in DEFAULT_OP_BLOCK_LIST or node.name in options.keep_float
            return is_listed or arithmetic.includes(node, floats)

        halved, count = halve(model, stays_float)
        if not count:
            raise NoEffect("it finds no float32 weight to halve, besides any that decide a shape or an index")
        return halved

    def candidate(self, objective: Objective, file: OnnxFile) -> Lossy | None:
        """It adds work to every run."""
        return Lossy() if objective == "size" else None
