"""What the transforms share."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, numpy_helper

from ortsmith.base.errors import did_you_mean
from ortsmith.models.graph.onnx_file import OnnxFile
from ortsmith.models.graph.protos import all_graphs, all_nodes, attribute, keep, subgraphs
from ortsmith.models.graph.sessions import open_session

# Below these, a scale and the nodes to apply it cost more than they save.
SMALLEST_WEIGHT, SMALLEST_CHANNEL = 64, 2
# Shorter rows are no embeddings, but such things as a detector's anchors, which must stay exact.
SHORTEST_ROW = 8
AXES_AS_INPUT_OPSET = 13
COMPUTED_IN_8_BITS = ("MatMul", "Gemm", "Attention", "LSTM", "Conv", "Gather")


class StepError(Exception):
    """Says why a step does not apply to a model, and what to do."""


class NoEffect(StepError):
    """The step would leave the model as it is."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause if cause.endswith(".") else f"{cause}, so it has no effect. Remove the step.")


def opset_of(model: ModelProto) -> int:
    return max((each.version for each in model.opset_import if each.domain in ("", "ai.onnx")), default=0)


def import_contrib(model: ModelProto) -> None:
    if all(each.domain != "com.microsoft" for each in model.opset_import):
        model.opset_import.add(domain="com.microsoft", version=1)


def folded(source: OnnxFile, result: Path) -> ModelProto:
    """With constants folded and every weight an initializer, which is the only place where quantizers look."""
    model = onnx.load(source.path)  # with its external data
    name_nodes(model)
    unfolded = result.with_suffix(".source")
    unfolded.write_bytes(model.SerializeToString())
    open_session(unfolded, "basic", result, source.entries)
    unfolded.unlink()
    model = onnx.load(result)
    # ONNX Runtime lists every domain that it knows, and the tools refuse those that they do not.
    used = {"", "ai.onnx", *(node.domain for node in all_nodes(model))}
    keep(model.opset_import, lambda each: each.domain in used)
    name_nodes(model)
    return model


def name_nodes(model: ModelProto) -> None:
    """The tools pick nodes by name, so one without a name of its own takes that of its output."""
    counts = Counter(node.name for node in all_nodes(model))
    for node in all_nodes(model):
        if not node.name or counts[node.name] > 1:
            node.name = unused(next(filter(None, node.output), node.op_type), counts)
            counts[node.name] = 1


def unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name


def check_nodes(model: ModelProto, names: Sequence[str]) -> None:
    known = {node.name for node in all_nodes(model)}
    for name in names:
        if name not in known:
            raise StepError(f"`keep_float` names `{name}`, but there is no such node.{did_you_mean(name, known)}")


def reads(node: NodeProto) -> Iterator[str]:
    """Its inputs, and all that its subgraphs read."""
    yield from node.input
    for body in subgraphs(node):
        yield from (output.name for output in body.output)
        for inner in body.node:
            yield from reads(inner)


def prune(graph: GraphProto) -> set[str]:
    """Removes what no output depends on, and returns the values that stay."""
    producers = {output: node for node in graph.node for output in node.output if output}
    needed: set[str] = set()
    waiting = [output.name for output in graph.output]
    while waiting:
        if (name := waiting.pop()) not in needed:
            needed.add(name)
            waiting += reads(producers[name]) if name in producers else ()
    needed.discard("")
    keep(graph.node, lambda node: not needed.isdisjoint(node.output))
    overridable = {each.name for each in graph.initializer} - needed
    keep(graph.input, lambda each: each.name not in overridable)
    for entries in (graph.initializer, graph.value_info):
        keep(entries, lambda each: each.name in needed)
    return needed


def prune_all(model: ModelProto) -> None:
    for graph in reversed(list(all_graphs(model))):
        prune(graph)


def replace_nodes(graph: GraphProto, replacement: Callable[[NodeProto], Sequence[NodeProto] | None]) -> int:
    """Returns how many nodes had a replacement."""
    count = 0
    for index in reversed(range(len(graph.node))):
        if nodes := replacement(graph.node[index]):
            del graph.node[index]
            for node in reversed(nodes):
                graph.node.insert(index, node)
            count += 1
    return count


def add_constant(graph: GraphProto, name: str, value: NDArray[Any] | np.generic) -> str:
    graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    return name


def weighted_nodes(
    model: ModelProto, operators: Collection[str] = COMPUTED_IN_8_BITS, position: int = 1
) -> Iterator[tuple[GraphProto, NodeProto, TensorProto]]:
    """Each node that multiplies by a float32 weight, at that `position`, or looks rows up in one."""
    inputs = {each.name for each in model.graph.input}
    everywhere = {each.name: each for graph in all_graphs(model) for each in graph.initializer}
    for graph in list(all_graphs(model)):
        weights = everywhere | {each.name: each for each in graph.initializer}
        for node in graph.node:
            if node.op_type in operators and (node.op_type != "Gather" or _is_lookup(node)):
                weight = weights.get(node.input[weight_position(node) and position])
                is_fixed = weight and weight.name not in inputs and weight.data_type == TensorProto.FLOAT
                if weight and is_fixed and _is_worth_quantizing(node, weight):
                    yield graph, node, weight


def weight_position(node: NodeProto) -> int:
    return 0 if node.op_type == "Gather" else 1


def channel_axis(node: NodeProto, weight: TensorProto) -> int:
    """The weight's axis that runs over the node's output channels, or over a table's rows."""
    if node.op_type in ("Conv", "Gather") or attribute(node, "transB", 0):
        return 0
    return 1 if node.op_type in ("LSTM", "GRU", "RNN", "ConvTranspose") else len(weight.dims) - 1


def _is_worth_quantizing(node: NodeProto, weight: TensorProto) -> bool:
    size = math.prod(weight.dims)
    if len(weight.dims) < 2 or size < SMALLEST_WEIGHT:
        return False
    return size // weight.dims[channel_axis(node, weight)] >= (SHORTEST_ROW if _is_lookup(node) else SMALLEST_CHANNEL)


def _is_lookup(node: NodeProto) -> bool:
    return node.op_type == "Gather" and attribute(node, "axis", 0) == 0
