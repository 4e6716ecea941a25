"""Refuses nesting that ONNX Runtime cannot take."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter

from ortsmith.models.onnx_file import OnnxFile
from ortsmith.models.protos import nested_nodes, pb, subgraphs

# Each level doubles the time to load a model, and an `.ort` file cannot hold 19.
MAX_DEPTH = 16

FunctionId = tuple[str, str, str]


def check_nesting(file: OnnxFile) -> None:
    bodies = {(each.domain, each.name, each.overload): each.node for each in file.model.functions}
    calls = {name: bodies.keys() & map(_callee, nested_nodes(body)) for name, body in bodies.items()}
    depths: dict[FunctionId, int] = {}
    try:
        for name in TopologicalSorter(calls).static_order():
            depths[name] = _depth(bodies[name], depths)
    except CycleError as error:  # ONNX Runtime would crash
        raise file.error(f"its function `{error.args[1][0][1]}` calls itself. Export it with a `Loop`.") from error
    if (depth := _depth(file.model.graph.node, depths)) > MAX_DEPTH:
        raise file.error(f"its subgraphs nest {depth} deep, and the limit is {MAX_DEPTH}. Flatten its control flow.")


def _callee(node: pb.NodeProto) -> FunctionId:
    return node.domain, node.op_type, node.overload


def _depth(nodes: Iterable[pb.NodeProto], functions: Mapping[FunctionId, int]) -> int:
    """Of subgraphs, once functions are inlined."""
    depths = [0]
    for node in nodes:
        depths += [functions.get(_callee(node), 0), *(1 + _depth(graph.node, functions) for graph in subgraphs(node))]
    return max(depths)
