"""Weights in blocks of 4 bits."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, NodeProto, helper, numpy_helper

from ortsmith.config.optimize import Int4, Int8, Objective
from ortsmith.models.graph.onnx_file import OnnxFile
from ortsmith.models.graph.protos import all_graphs
from ortsmith.models.transforms.graphs import (
    NoEffect,
    add_constant,
    import_contrib,
    prune_all,
    replace_nodes,
    weighted_nodes,
)
from ortsmith.models.transforms.int8 import DynamicInt8
from ortsmith.models.transforms.transform import Context, Transform
from ortsmith.models.transforms.weights import (
    NO_WEIGHTS,
    STORED_ONLY,
    quantize_tables,
    split_gemms,
    store_in_8_bits,
    tied_lookups,
)
from ortsmith.plan.operators.required import CONTRIB

INT8_ARITHMETIC = 4


class WeightsInt4(Transform):
    name = "weights_int4"
    needs_folding = True
    phase = "lossy"
    lowest_opset = 11  # for DynamicQuantizeLinear

    def apply(self, model: ModelProto, options: Int4, context: Context) -> ModelProto:
        """ONNX Runtime's own quantizer for this has changed its name and its dependencies between releases."""
        split_gemms(model)
        tied = {weight.name for _, _, weight in tied_lookups(model)}
        if products := {node.name for _, node, weight in weighted_nodes(model) if weight.name in tied}:
            # In 4 bits it would be a second copy.
            others = {node.name for _, node, _ in weighted_nodes(model) if node.op_type == "MatMul"} - products
            shared = Int8(operators=("MatMul", "Gather"), reduce_range=True, keep_float=(*options.keep_float, *others))
            model = DynamicInt8().apply(model, shared, context)
        count = len(products) + quantize_tables(model, options.keep_float)
        count += store_in_8_bits(model, {*STORED_ONLY, "LSTM"}, options.keep_float)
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
