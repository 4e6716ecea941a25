"""ONNX's protobuf messages, without the half second that importing the `onnx` package takes."""

import importlib.util
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

__all__ = ["all_graphs", "all_nodes", "all_tensors", "nested_nodes", "pb", "subgraphs"]


def _load_messages() -> ModuleType:
    package = importlib.util.find_spec("onnx")
    assert package and package.origin, "the converter environment has onnx"
    name = "onnx.onnx_ml_pb2"
    spec = importlib.util.spec_from_file_location(name, Path(package.origin).with_name("onnx_ml_pb2.py"))
    assert spec and spec.loader
    if name in sys.modules:
        return sys.modules[name]
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if TYPE_CHECKING:
    from onnx import onnx_ml_pb2 as pb
else:
    pb = _load_messages()


def subgraphs(node: pb.NodeProto) -> Iterator[pb.GraphProto]:
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield attribute.g


def nested_nodes(nodes: Iterable[pb.NodeProto]) -> Iterator[pb.NodeProto]:
    for node in nodes:
        yield node
        for graph in subgraphs(node):
            yield from nested_nodes(graph.node)


def all_nodes(model: pb.ModelProto) -> Iterator[pb.NodeProto]:
    """Those in subgraphs and local functions too."""
    yield from nested_nodes(model.graph.node)
    for function in model.functions:
        yield from nested_nodes(function.node)


def all_graphs(model: pb.ModelProto) -> Iterator[pb.GraphProto]:
    yield model.graph
    for node in all_nodes(model):
        yield from subgraphs(node)


def all_tensors(model: pb.ModelProto) -> Iterator[pb.TensorProto]:
    for graph in all_graphs(model):
        yield from graph.initializer
    for node in all_nodes(model):
        yield from (attribute.t for attribute in node.attribute if attribute.HasField("t"))
