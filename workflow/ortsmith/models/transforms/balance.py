"""Evens out the inputs of matrix products, so that 8 bits hold more of them.

A few channels of a transformer's activations are far larger than the rest, and mostly constant. They decide the range,
and leave the others a few steps. `x @ W` becomes `((x - mean) / s) @ (s * W) + mean @ W`, with a mean and an `s` for
each channel. `s` is the root of the deviation, which shares the spread between activations and weights.

The columns of a vocabulary's matrix have much in common, which takes steps from what sets them apart. That part is
taken out of the weight, and its product with the input is added to every result.
"""

from collections import defaultdict
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from ortsmith.models.cases.values import read_values
from ortsmith.models.graph.sessions import open_session
from ortsmith.models.graph.weights import insert_around
from ortsmith.models.transforms.graphs import (
    AXES_AS_INPUT_OPSET,
    NoEffect,
    add_constant,
    opset_of,
    prune_all,
    weighted_nodes,
)
from ortsmith.models.transforms.transform import Context, Transform
from ortsmith.models.transforms.weights import split_gemms, tied_lookups

# A channel that hardly moves in the samples may move in use.
LEAST_DEVIATION = 0.05
# Of the weight's sum of squares. Among a few columns, chance alone gives that much.
LEAST_COMMON, FEWEST_COLUMNS = 0.1, 64


class Balance(Transform):
    name = "balance"
    needs_folding = True
    undone_by = "MatMulAddFusion"  # it would rename the nodes that a later `keep_float` names

    def apply(self, model: ModelProto, options: bool, context: Context) -> ModelProto:
        split_gemms(model)
        graph, weights, products = model.graph, {}, defaultdict(list)
        for owner, node, weight in weighted_nodes(model):
            if owner is graph and node.op_type == "MatMul" and len(weight.dims) == 2:
                weights[weight.name] = weight
                products[weight.name].append(node)
        if not products:
            raise NoEffect("it finds no MatMul or Gemm with float32 weights outside If and Loop")
        tied = tied_lookups(model)
        for name, (mean, deviation) in _statistics(model, products, context).items():
            spread = np.maximum(deviation, LEAST_DEVIATION * (np.median(deviation) or 1))
            scales, matrix = np.sqrt(spread).astype(np.float32), numpy_helper.to_array(weights[name])
            parts = {"mean": mean, "inverse": 1 / scales, "weight": matrix * scales[:, None], "bias": mean @ matrix}
            if (common := _common_column(parts["weight"])) is not None:
                parts["weight"] -= common[:, None]
                parts["common"] = common
            made = {part: add_constant(graph, f"{name}/balanced/{part}", x) for part, x in parts.items()}
            for node in products[name]:
                own, source, result = f"{node.output[0]}/balanced", node.input[0], node.output[0]
                node.input[:], node.output[0] = [f"{own}/input", made["weight"]], own
                before = [
                    helper.make_node("Sub", [source, made["mean"]], [f"{own}/centered"]),
                    helper.make_node("Mul", [f"{own}/centered", made["inverse"]], [f"{own}/input"]),
                ]
                after = [helper.make_node("Add", [own, made["bias"]], [result])]
                if "common" in made:
                    after[0].output[0] = f"{own}/biased"
                    after.append(helper.make_node("Mul", [f"{own}/input", made["common"]], [f"{own}/terms"]))
                    after.append(_row_sums(model, f"{own}/terms", f"{own}/common"))
                    after.append(helper.make_node("Add", [f"{own}/biased", f"{own}/common"], [result]))
                insert_around(graph, node, before, after)
            # A tied table is scaled alike, so that one copy still serves both.
            if lookups := [(owner, node) for owner, node, twin in tied if twin.name == name]:
                table = add_constant(graph, f"{name}/balanced/table", parts["weight"].T)
                for owner, node in lookups:
                    own, result = f"{node.output[0]}/balanced", node.output[0]
                    node.input[0], node.output[0] = table, own
                    after = [helper.make_node("Mul", [own, made["inverse"]], [result])]
                    if "common" in made:
                        after[0].input[0] = f"{own}/whole"
                        after.insert(0, helper.make_node("Add", [own, made["common"]], [f"{own}/whole"]))
                    insert_around(owner, node, [], after)
        prune_all(model)
        return model


def _common_column(matrix: NDArray[Any]) -> NDArray[Any] | None:
    common, columns = matrix.mean(1), matrix.shape[1]
    is_large = columns * (common @ common) > LEAST_COMMON * np.vdot(matrix, matrix)
    return common if is_large and columns >= FEWEST_COLUMNS else None


def _row_sums(model: ModelProto, source: str, result: str) -> NodeProto:
    if opset_of(model) < AXES_AS_INPUT_OPSET:
        return helper.make_node("ReduceSum", [source], [result], axes=[-1])
    return helper.make_node(
        "ReduceSum", [source, add_constant(model.graph, f"{result}/axis", np.array([-1]))], [result]
    )


def _statistics(
    model: ModelProto, products: dict[str, list[NodeProto]], context: Context
) -> dict[str, tuple[NDArray[Any], NDArray[Any]]]:
    """By weight: the mean and the deviation of each channel that is multiplied by it."""
    sources = sorted({node.input[0] for nodes in products.values() for node in nodes})
    outputs = model.graph.output
    count, shown = len(outputs), {each.name for each in outputs}
    outputs.extend(
        helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in sources if name not in shown
    )
    onnx.save(model, context.scratch / "showing.onnx")
    del outputs[count:]
    session = open_session(context.scratch / "showing.onnx")
    (context.scratch / "showing.onnx").unlink()
    sums: dict[str, Any] = dict.fromkeys(products, 0)
    for inputs in map(read_values, context.calibration):
        values = dict(zip(sources, session.run(sources, inputs), strict=True))
        for name, nodes in products.items():
            for x in (values[node.input[0]] for node in nodes):
                rows = x.reshape(-1, x.shape[-1]).astype(np.float64)
                rows = rows[np.isfinite(rows).all(-1)]
                sums[name] += np.stack([np.power(rows, power).sum(0) for power in (0, 1, 2)])
    moments = {name: each[1:] / np.maximum(each[0], 1) for name, each in sums.items()}
    return {
        name: (mean.astype(np.float32), np.sqrt(np.maximum(square - mean**2, 0)))
        for name, (mean, square) in moments.items()
    }
