"""Which nodes lose most by quantization."""

import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from ortsmith.config.optimize import Step
from ortsmith.models.cases.limits import blocks
from ortsmith.models.cases.values import Value, read_values
from ortsmith.models.graph.protos import all_graphs
from ortsmith.models.graph.sessions import open_session
from ortsmith.models.transforms.graphs import add_constant, channel_axis, replace_nodes, weight_position, weighted_nodes
from ortsmith.models.transforms.int8 import DYNAMIC, STATIC
from ortsmith.models.transforms.weights import rounded

SWITCH = "ortsmith/switch"
MOST_CASES = 8
ENOUGH_SECONDS = 10
"""A case takes a run for each node, so no further one starts after this much processor time."""
HALVINGS = 2


def most_sensitive_first(model: ModelProto, step: Step, cases: Sequence[Path], scratch: Path) -> list[str]:
    """Ranks the step's nodes by the error of the model's outputs when only that node is rounded.

    Each node is put in an If that picks it or its rounded twin, so one session serves them all.
    """
    weights = {node.name: weight for _, node, weight in weighted_nodes(model) if node.op_type in _operators(step)}
    numbers = {name: number for number, name in enumerate(weights)}

    def switched(node: NodeProto) -> list[NodeProto] | None:
        return _switched(node, weights[node.name], numbers[node.name], step) if node.name in weights else None

    for graph in reversed(list(all_graphs(model))):
        replace_nodes(graph, switched)
    model.graph.input.append(helper.make_tensor_value_info(SWITCH, TensorProto.INT64, []))
    onnx.save(model, scratch / "switched.onnx")
    session = open_session(scratch / "switched.onnx")
    errors, start = dict.fromkeys(weights, 0.0), time.process_time()
    for inputs in map(read_values, cases[:: math.ceil(len(cases) / MOST_CASES)]):
        exact = session.run(None, {**inputs, SWITCH: np.array(-1)})
        for name, number in numbers.items():
            errors[name] += sum(map(_error, session.run(None, {**inputs, SWITCH: np.array(number)}), exact))
        if time.process_time() - start > ENOUGH_SECONDS:
            break
    return sorted(errors, key=lambda name: -errors[name])


def fewest(most: int, suffices: Callable[[int], bool]) -> int:
    """A small count that suffices, or else `most`. Each try is slow, so it doubles and then halves a few times."""
    lacking, count = 0, 1
    while not suffices(count):
        if count == most:
            return most
        lacking, count = count, min(most, 2 * count)
    for _ in range(HALVINGS):
        if (middle := (lacking + count) // 2) > lacking:
            lacking, count = (lacking, middle) if suffices(middle) else (middle, count)
    return count


def _operators(step: Step) -> set[str]:
    options = step.dynamic_int8 or step.static_int8
    assert options
    return {*(options.operators or (DYNAMIC if step.dynamic_int8 else STATIC))}


def _switched(node: NodeProto, weight: TensorProto, number: int, step: Step) -> list[NodeProto]:
    prefix = f"{SWITCH}/{number}"
    exact, coarse = _branch(node, f"{prefix}/exact"), _branch(node, f"{prefix}/coarse")
    options, twin = step.dynamic_int8 or step.static_int8, coarse.node[0]
    is_table = node.op_type == "Gather"
    largest = 63 if options and options.reduce_range and not is_table else 127
    integers, scales = rounded(numpy_helper.to_array(weight), channel_axis(node, weight), largest)
    twin.input[weight_position(node)] = add_constant(coarse, f"{prefix}/weight", integers * scales)
    if step.static_int8 and not is_table:
        result, twin.output[0] = twin.output[0], f"{prefix}/unrounded"
        coarse.node.extend(_rounding(twin.output[0], result))
    if not is_table:
        twin.input[0] = f"{prefix}/input"
        for each in reversed(_rounding(node.input[0], f"{prefix}/input")):
            coarse.node.insert(0, each)
    outputs = list(filter(None, node.output))
    return [
        helper.make_node("Constant", [], [prefix], value=numpy_helper.from_array(np.array(number, np.int64))),
        helper.make_node("Equal", [SWITCH, prefix], [f"{prefix}/on"]),
        helper.make_node("If", [f"{prefix}/on"], outputs, then_branch=coarse, else_branch=exact),
    ]


def _branch(node: NodeProto, prefix: str) -> GraphProto:
    graph = GraphProto(name=prefix, node=[node])
    graph.node[0].output[:] = [name and f"{prefix}/{name}" for name in node.output]
    outputs = filter(None, graph.node[0].output)
    graph.output.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs)
    return graph


def _rounding(source: str, result: str) -> list[NodeProto]:
    parts = [f"{result}/{part}" for part in ("integers", "scale", "zero")]
    return [
        helper.make_node("DynamicQuantizeLinear", [source], parts),
        helper.make_node("DequantizeLinear", parts, [result]),
    ]


def _error(actual: Value, exact: Value) -> float:
    """Squared and relative for floats, and the share that differs for other tensors."""
    if not (isinstance(actual, np.ndarray) and isinstance(exact, np.ndarray) and exact.size):
        return 0
    if actual.shape != exact.shape:
        return 1
    if exact.dtype.kind != "f":
        return float(np.mean(actual != exact))
    with np.errstate(all="ignore"):
        parts = [(np.square(a - b).sum(), b @ b) for a, b in blocks(actual.ravel(), exact.ravel())]
        return float(np.nan_to_num(np.divide(*np.sum(parts, 0)), posinf=1))
