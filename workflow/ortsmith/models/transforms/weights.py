"""Steps that store weights in fewer bits, and need no calibration."""

from collections.abc import Collection, Container
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from ortsmith.config.optimize import Int4, Lossy, Objective
from ortsmith.models.graph.onnx_file import OnnxFile
from ortsmith.models.graph.protos import all_graphs
from ortsmith.models.transforms.graphs import (
    NoEffect,
    add_constant,
    attribute,
    channel_axis,
    import_contrib,
    prune_all,
    replace_nodes,
    weighted_nodes,
)
from ortsmith.models.transforms.half import halve
from ortsmith.models.transforms.shape_arithmetic import ShapeArithmetic
from ortsmith.models.transforms.transform import Context, Transform
from ortsmith.plan.operators.required import CONTRIB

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
    prune_all(model)
    return count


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
    lowest_opset = 13  # for a scale for each channel

    def apply(self, model: ModelProto, options: Lossy, context: Context) -> ModelProto:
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
        prune_all(model)
        return model

    def candidate(self, objective: Objective, file: OnnxFile) -> Lossy | None:
        """It adds work to every run."""
        return Lossy() if objective == "size" else None


class WeightsInt4(Transform):
    name = "weights_int4"
    needs_folding = True
    phase = "lossy"

    def apply(self, model: ModelProto, options: Int4, context: Context) -> ModelProto:
        """ONNX Runtime's own quantizer for this has changed its name and its dependencies between releases."""
        count = quantize_tables(model, options.keep_float)
        split_gemms(model)
        chosen = {
            node.name: weight
            for _, node, weight in weighted_nodes(model)
            if node.op_type == "MatMul" and len(weight.dims) == 2 and node.name not in options.keep_float
        }
        stored: dict[tuple[int, str], list[str]] = {}

        def product(graph: GraphProto, node: NodeProto) -> list[NodeProto] | None:
            if (weight := chosen.get(node.name)) is None:
                return None
            if (key := (id(graph), weight.name)) not in stored:
                parts = _in_blocks(numpy_helper.to_array(weight), options.block_size)
                stored[key] = [add_constant(graph, f"{node.output[0]}/{name}", part) for name, part in parts.items()]
            sizes: dict[str, Any] = {
                "K": weight.dims[0],
                "N": weight.dims[1],
                "bits": 4,
                "block_size": options.block_size,
            }
            inputs = [node.input[0], *stored[key]]
            return [
                helper.make_node(
                    "MatMulNBits",
                    inputs,
                    node.output,
                    node.name,
                    domain=CONTRIB,
                    accuracy_level=INT8_ARITHMETIC,
                    **sizes,
                )
            ]

        graphs = list(all_graphs(model))
        if not count + sum(replace_nodes(graph, partial(product, graph)) for graph in graphs):
            raise NoEffect(NO_WEIGHTS)
        prune_all(model)
        import_contrib(model)
        return model

    def candidate(self, objective: Objective, file: OnnxFile) -> Int4:
        return Int4()


def _in_blocks(weight: NDArray[Any], size: int) -> dict[str, NDArray[Any]]:
    """MatMulNBits's inputs, in order. Each column is cut into blocks, each with a scale and a zero point."""
    blocks = np.pad(weight.T, ((0, 0), (0, -len(weight) % size))).reshape(weight.shape[1], -1, size)
    lowest, highest = blocks.min(-1, keepdims=True, initial=0), blocks.max(-1, keepdims=True, initial=0)
    scales = (highest - lowest) / np.float32(15)
    scales[scales == 0] = 1
    zeros = np.rint(-lowest / scales)
    levels = np.clip(np.rint(blocks / scales) + zeros, 0, 15)
    return {"int4": _paired(levels), "scales": scales.ravel(), "zeros": _paired(zeros[..., 0]).ravel()}


def _paired(levels: NDArray[Any]) -> NDArray[np.uint8]:
    """Two to a byte along the last axis, the first in the low half."""
    even = np.pad(levels.astype(np.uint8), [(0, 0)] * (levels.ndim - 1) + [(0, levels.shape[-1] % 2)])
    return np.asarray(even[..., 0::2] | even[..., 1::2] << 4, np.uint8)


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
