"""Refuses models that would convert and then fail, or give wrong outputs, in a minimal build."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import onnx
from packaging.version import Version

from ortsmith.config.targets import Family
from ortsmith.models.graph.onnx_file import OnnxFile
from ortsmith.models.graph.protos import all_graphs, all_nodes, nested_nodes, subgraphs
from ortsmith.models.graph.sessions import custom_libraries, onnxruntime
from ortsmith.plan.operators.features import check_available
from ortsmith.plan.operators.parse import DOMAINS
from ortsmith.plan.operators.required import ML, ONNX, Operator

# Each level doubles the time to load a model, and an `.ort` file cannot hold 19.
MAX_DEPTH = 16

FunctionId = tuple[str, str, str]


class Release(NamedTuple):
    """The newest IR version and opset that a release reads."""

    version: str
    ir: int
    opset: int


RELEASES = (
    Release("1.21.0", 10, 22),
    Release("1.22.0", 10, 22),
    Release("1.23.2", 11, 23),
    Release("1.24.1", 13, 25),
    *(Release(version, 13, 26) for version in ("1.25.1", "1.26.0", "1.27.0", "1.28.0", "1.29.0", "1.30.0", "1.31.1")),
    Release("1.32.0", 14, 28),
)


def preflight(file: OnnxFile, families: Collection[Family]) -> None:
    _check_versions(file)
    check_nesting(file)
    _check_value_types(file)
    functions = {(function.domain, function.name) for function in file.model.functions}
    for node in all_nodes(file.model):
        if (node.domain, node.op_type) in functions:
            continue
        domain = node.domain or ONNX
        if domain not in DOMAINS and not custom_libraries:
            raise file.error(
                f"`{node.op_type}` is a custom operator, of the domain `{domain}`, and no library provides it. "
                "Name one under `custom_operators`, or export the model with standard operators."
            )
        check_available([Operator(domain, 1, node.op_type)], families, file.where)
        for problem in _node_problems(node):
            raise file.error(problem)


def _check_versions(file: OnnxFile) -> None:
    installed = Version(onnxruntime.__version__)
    limit = next((each for each in RELEASES if Version(each.version).release[:2] == installed.release[:2]), None)
    if limit is None:
        return  # ONNX Runtime's own refusal at load has to do
    ir = file.model.ir_version
    opset = max((each.version for each in file.model.opset_import if each.domain in ("", ONNX)), default=0)
    if ir > limit.ir or opset > limit.opset:
        fits = next((release for release in RELEASES if ir <= release.ir and opset <= release.opset), None)
        newer = f'to "{fits.version}"' if fits else f"to a release after {RELEASES[-1].version} that reads it"
        raise file.error(
            f"it has IR version {ir} and opset {opset}, and ONNX Runtime {installed} reads up to IR version "
            f"{limit.ir} and opset {limit.opset}. Set `onnxruntime` {newer}, or export the model within those limits."
        )


def _check_value_types(file: OnnxFile) -> None:
    for graph in all_graphs(file.model):
        for value in (*graph.input, *graph.output):
            kind = value.type.WhichOneof("value")
            if kind in ("optional_type", "sparse_tensor_type"):
                raise file.error(
                    f"`{value.name}` has {'an optional' if kind == 'optional_type' else 'a sparse'} type, "
                    "which the `.ort` format cannot hold. Export it as a plain tensor."
                )


def _node_problems(node: onnx.NodeProto) -> Iterator[str]:
    attributes = {attribute.name: attribute for attribute in node.attribute}

    def value(name: str) -> onnx.AttributeProto:
        return attributes.get(name, onnx.AttributeProto())

    if node.op_type == "Optional":
        yield "`Optional` makes an optional value, which the `.ort` format cannot hold. Export plain tensors."
    if node.domain == ML and node.op_type.startswith("TreeEnsemble"):
        for name in sorted(name for name in attributes if name.endswith("_as_tensor")):
            yield (
                f"minimal builds ignore the attribute `{name}` of `{node.op_type}`, and would give wrong outputs. "
                "Export the model in float32, which uses the plain attributes."
            )
    if node.op_type == "BatchNormalization" and (value("training_mode").i or len(node.output) > 1):
        yield "minimal builds cannot run `BatchNormalization` in training mode. Export the model in evaluation mode."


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


def _callee(node: onnx.NodeProto) -> FunctionId:
    return node.domain, node.op_type, node.overload


def _depth(nodes: Iterable[onnx.NodeProto], functions: Mapping[FunctionId, int]) -> int:
    """Of subgraphs, once functions are inlined."""
    depths = [0]
    for node in nodes:
        depths += [functions.get(_callee(node), 0), *(1 + _depth(graph.node, functions) for graph in subgraphs(node))]
    return max(depths)


def check_web_interface(file: OnnxFile, families: Collection[Family]) -> None:
    for value in (*file.inputs, *file.model.graph.output) if "wasm" in families else ():
        if (kind := value.type.WhichOneof("value")) in ("sequence_type", "map_type"):
            raise file.error(
                f"`{value.name}` is a {kind.removesuffix('_type')}, and onnxruntime-web passes only tensors, so the "
                "wasm32 target cannot run it. Export it as a tensor (in skl2onnx: `options={'zipmap': False}`), "
                "or drop it with `optimize: [{keep_outputs: ...}]`."
            )
