"""The graphs of an `.ort` document, to read and to change."""

import math
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from graphlib import TopologicalSorter
from typing import Any, Self

import numpy as np
from onnx import AttributeProto, TensorProto

from ortsmith.models.cases.values import DTYPES, ELEMENT_TYPES, STRING, Tensor
from ortsmith.models.ort.document import Blob, Record
from ortsmith.plan.operators.required import OWN

Dims = tuple[int | None, ...]
TENSOR_KIND = SIZE_KIND = 1


@dataclass(frozen=True)
class Constant:
    name: str
    record: Record
    owner: "Graph"

    @property
    def is_widened(self) -> bool:
        """It is the result of a Cast, and its record has the float16 values."""
        return bool(self.name != self.record["name"])

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(np.frombuffer(self.record.get("dims", b""), "<i8").tolist())

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def array(self) -> Tensor:
        stored = np.frombuffer(bytes(self.record.get("data", b"")), DTYPES[self.record["type"]]).reshape(self.shape)
        return stored.astype(np.float32) if self.is_widened else stored


class Node:
    def __init__(self, record: Record, graph: "Graph") -> None:
        self.record, self.graph = record, graph
        self.name: str = record.get("name", "")
        self.domain: str = record.get("domain", "")
        self.operator: str = record["operator"]
        self.inputs: list[str] = record["inputs"]
        self.outputs: list[str] = record["outputs"]
        self._attributes = {each["name"]: each for each in record.get("attributes", ())}
        self.subgraphs = [Graph(each["graph"], graph) for each in self._attributes.values() if "graph" in each]

    @classmethod
    def own(cls, operator: str, inputs: Sequence[str], output: str, like: "Node", /, **attributes: Any) -> Self:
        """It takes its name from `like`. An attribute that is zero or empty is left out."""
        record = {"name": like.name, "domain": OWN, "version": 1, "operator": operator, "inputs": [*inputs]}
        record |= {"outputs": [output], "counts": _integers([1] * len(inputs), "i")}
        lists = {name: np.ravel(value) for name, value in attributes.items() if np.size(value) and value != 0}
        record["attributes"] = [
            {"name": name, "type": AttributeProto.FLOATS, "floats": values.astype("<f4").tobytes()}
            if values.dtype.kind == "f"
            else {"name": name, "type": AttributeProto.INTS, "ints": _integers(values.tolist())}
            for name, values in lists.items()
        ]
        return cls(record, like.graph)

    @property
    def kind(self) -> str:
        """Its operator, with its domain before it unless that is ONNX's."""
        return f"{self.domain}.{self.operator}" if self.domain else self.operator

    @property
    def output(self) -> str:
        return self.outputs[0]

    @property
    def captures(self) -> list[str]:
        return list(dict.fromkeys(name for graph in self.subgraphs for name in graph.outer_names))

    @property
    def reads(self) -> list[str]:
        return [name for name in (*self.inputs, *self.captures) if name]

    def input(self, position: int) -> str:
        """Empty if it is not given."""
        return self.inputs[position] if position < len(self.inputs) else ""

    def constant(self, position: int) -> Constant | None:
        return self.graph.constant(self.input(position))

    def get(self, name: str, default: Any = None) -> Any:
        each = self._attributes.get(name, {})
        match each.get("type"):
            case AttributeProto.FLOAT:
                return each.get("float", 0.0)
            case AttributeProto.INT:
                return each.get("int", 0)
            case AttributeProto.STRING:
                return each.get("string", "")
            case AttributeProto.FLOATS:
                return np.frombuffer(each.get("floats", b""), "<f4").tolist()
            case AttributeProto.INTS:
                return np.frombuffer(each.get("ints", b""), "<i8").tolist()
            case AttributeProto.STRINGS:
                return each.get("strings", [])
        return default

    def numbers(self, name: str, position: int) -> list[Any] | None:
        """An attribute that later opsets made an input. None unless it is given and constant."""
        constant = self.constant(position)
        return constant.array().ravel().tolist() if constant else self.get(name)

    def set(self, name: str, value: int | Sequence[int]) -> None:
        if isinstance(value, int):
            self._attributes[name] = {"name": name, "type": AttributeProto.INT, "int": value}
        else:
            self._attributes[name] = {"name": name, "type": AttributeProto.INTS, "ints": _integers(value)}
        self.record["attributes"] = [*self._attributes.values()]


class Graph:
    def __init__(self, record: Record, parent: "Graph | None" = None) -> None:
        self.record, self.parent = record, parent
        self.inputs: list[str] = record.get("inputs", [])
        self.outputs: list[str] = record.get("outputs", [])
        self._values = {each["name"]: each for each in record.get("values", ())}
        self._initializers = {each["name"]: each for each in record.get("initializers", ())}
        self._sparse = {each["values"]["name"] for each in record.get("sparse", ())}
        self.nodes = [Node(each, self) for each in record.get("nodes", ())]
        self.sort()
        self._made = {name: (node.kind, node.input(0)) for name, node in self.makers().items()}

    def sort(self) -> None:
        """Puts each node after those that it reads."""
        makers = self.makers()
        earlier = {node: [makers[name] for name in node.reads if name in makers] for node in self.nodes}
        self.nodes = list(TopologicalSorter(earlier).static_order())

    def all_nodes(self) -> Iterator[Node]:
        for node in self.nodes:
            yield node
            for graph in node.subgraphs:
                yield from graph.all_nodes()

    def makers(self) -> dict[str, Node]:
        return {name: node for node in self.nodes for name in node.outputs if name}

    def readers(self) -> defaultdict[str, list[Node | None]]:
        """None stands for the graph's caller."""
        found: defaultdict[str, list[Node | None]] = defaultdict(list, {name: [None] for name in self.outputs})
        for node in self.nodes:
            for name in dict.fromkeys(node.reads):
                found[name].append(node)
        return found

    @property
    def outer_names(self) -> list[str]:
        own = {*self.inputs, *self._initializers, *self._sparse, *self.makers()}
        return [name for name in (*(n for node in self.nodes for n in node.reads), *self.outputs) if name not in own]

    def constant(self, name: str) -> Constant | None:
        """An initializer that is also an input can be replaced by the caller."""
        if name in self._made:
            kind, source = self._made[name]
            is_widening = kind == "Cast" and self.is_float(name) and self.element_type(source) == TensorProto.FLOAT16
            return replace(half, name=name) if is_widening and (half := self.constant(source)) else None
        if name in self.inputs or name in self._sparse:
            return None
        if (record := self._initializers.get(name)) is None:
            return self.parent.constant(name) if self.parent else None
        return Constant(name, record, self) if record["type"] in DTYPES and "strings" not in record else None

    def _declared(self, name: str) -> Record:
        return self._values.get(name) or (self.parent._declared(name) if self.parent else {"name": name})

    def _tensor_type(self, name: str) -> Record:
        declared = self._declared(name).get("type", {})
        return declared["value"] if declared.get("kind") == TENSOR_KIND else {}

    def element_type(self, name: str) -> int:
        return int(self._tensor_type(name).get("element", 0))

    def is_float(self, name: str) -> bool:
        return self.element_type(name) == TensorProto.FLOAT

    def declared_dims(self, name: str) -> Dims | None:
        if constant := self.constant(name):
            return constant.shape
        if (shape := self._tensor_type(name).get("shape")) is None:
            return None
        values = (each.get("value", {}) for each in shape.get("dimensions", ()))
        sizes = (each.get("size", 0) if each.get("kind") == SIZE_KIND else -1 for each in values)
        return tuple(size if size >= 0 else None for size in sizes)

    def declare(self, name: str, element: int = TensorProto.FLOAT) -> str:
        """A tensor of any shape, unless the name is taken."""
        self._values.setdefault(name, {"name": name, "type": {"kind": TENSOR_KIND, "value": {"element": element}}})
        return name

    def add_constant(self, name: str, array: Tensor) -> str:
        if array.dtype == object:
            self._initializers[name] = {
                "name": name,
                "type": STRING,
                "dims": _integers(array.shape),
                "strings": [*array],
            }
            return self.declare(name, STRING)
        return self.add_blob(name, array.tobytes(), array.dtype.name, array.shape)

    def add_blob(self, name: str, data: Blob | bytes, dtype: str, shape: Sequence[int]) -> str:
        record: Record = {"type": ELEMENT_TYPES[dtype], "dims": _integers(shape), "data": data}
        self._initializers[name] = record | {"name": name}
        return self.declare(name, record["type"])

    def prune(self) -> None:
        """Drops the nodes that no output needs."""
        needed, kept = set(self.outputs), []
        for node in reversed(self.nodes):
            if not needed.isdisjoint(node.outputs):
                needed.update(node.reads)
                kept.append(node)
        self.nodes = kept[::-1]

    def save(self) -> None:
        """Brings its record up to date."""
        self.prune()
        for index, node in enumerate(self.nodes):
            for graph in node.subgraphs:
                graph.save()
            node.record |= {"index": index, "captures": node.captures}
        used = [name for node in self.nodes for name in (*node.inputs, *node.outputs, *node.record["captures"])]
        names = dict.fromkeys([*self.inputs, *self.outputs, *self._sparse, *used])
        self.record |= {
            "initializers": [self._initializers[name] for name in names if name in self._initializers],
            "values": [*map(self._declared, names)],
            "nodes": [node.record for node in self.nodes],
            "node_limit": len(self.nodes),
            "edges": self._edges(),
        }

    def _edges(self) -> list[Record]:
        sources = {name: (at, slot) for at, node in enumerate(self.nodes) for slot, name in enumerate(node.outputs)}
        edges: list[Record] = [{"index": at, "inputs": b"", "outputs": b""} for at in range(len(self.nodes))]
        for at, node in enumerate(self.nodes):
            for slot, name in enumerate([*node.inputs, *node.record["captures"]]):
                if name and name in sources:
                    source, its_slot = sources[name]
                    edges[at]["inputs"] += struct.pack("<Iii", source, its_slot, slot)
                    edges[source]["outputs"] += struct.pack("<Iii", at, its_slot, slot)
        return edges


def _integers(values: Sequence[int], form: str = "q") -> bytes:
    return struct.pack(f"<{len(values)}{form}", *values)
