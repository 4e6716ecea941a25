"""The graph of an `.ort` file as it will run, with the place of each part in the file."""

import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter
from pathlib import Path

from ortsmith.base.errors import OrtsmithError

# Fields of `ort.fbs`, by their position in their table.
NAME = 0
MODEL, GRAPH = 1, 7
INITIALIZERS, VALUES, NODES, EDGES, INPUTS, OUTPUTS, SAVED_OPTIMIZATIONS = 0, 1, 2, 4, 5, 6, 8
EDGES_NODE, INCOMING, OUTGOING = 0, 1, 2
DOMAIN, INDEX, OPERATOR, NODE_INPUTS, NODE_OUTPUTS, ATTRIBUTES, IMPLICIT_INPUTS = 2, 4, 5, 8, 9, 10, 12
INTEGER, SUBGRAPH = 4, 7
TYPE, TYPE_KIND, TYPE_VALUE, TENSOR_KIND = 2, 1, 2, 1
RAW_DATA = 4


@dataclass(frozen=True)
class Table:
    """A FlatBuffers table. The generated readers are ten times slower, and do not say where a field is."""

    data: mmap.mmap
    at: int

    def _read(self, form: str, at: int) -> int:
        return int(struct.unpack_from(form, self.data, at)[0])

    @cached_property
    def places(self) -> dict[int, int]:
        """Of the fields that it has."""
        layout = self.at - self._read("<i", self.at)
        offsets = struct.unpack_from(f"<{self._read('<H', layout) // 2 - 2}H", self.data, layout + 4)
        return {field: self.at + offset for field, offset in enumerate(offsets) if offset}

    def follow(self, place: int) -> int:
        return place + self._read("<I", place)

    def number(self, field: int, form: str = "<i") -> int:
        return self._read(form, self.places[field]) if field in self.places else 0

    def bytes_at(self, place: int) -> bytes:
        at = self.follow(place)
        return self.data[at + 4 : at + 4 + self._read("<I", at)]

    def blob(self, field: int) -> bytes:
        return self.bytes_at(self.places[field]) if field in self.places else b""

    def text(self, field: int) -> str:
        return self.blob(field).decode(errors="replace")

    def table(self, field: int) -> "Table":
        return Table(self.data, self.follow(self.places[field]))

    def items(self, field: int) -> range:
        """The places in a vector of tables or texts."""
        if field not in self.places:
            return range(0)
        at = self.follow(self.places[field])
        return range(at + 4, at + 4 + 4 * self._read("<I", at), 4)

    def edge_ends(self, field: int) -> list[tuple[int, ...]]:
        """The node at the other end, the position among the giver's outputs, and that among the reader's inputs."""
        items = self.items(field)
        return list(struct.iter_unpack("<3i", self.data[items.start : items.start + 12 * len(items)]))

    def tables(self, field: int) -> list["Table"]:
        return [Table(self.data, self.follow(place)) for place in self.items(field)]

    def texts(self, field: int) -> list[str]:
        return [self.bytes_at(place).decode(errors="replace") for place in self.items(field)]


class Node:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.domain, self.operator = table.text(DOMAIN), table.text(OPERATOR)
        self.inputs, self.outputs = table.texts(NODE_INPUTS), table.texts(NODE_OUTPUTS)
        self.reads = [name for name in (*self.inputs, *table.texts(IMPLICIT_INPUTS)) if name]
        self.attributes = {each.text(NAME): each for each in table.tables(ATTRIBUTES)}
        self.subgraphs = {
            name: Graph(each.table(SUBGRAPH)) for name, each in self.attributes.items() if SUBGRAPH in each.places
        }

    def __str__(self) -> str:
        name = self.table.text(NAME)
        return f"{self.operator} node `{name}`" if name else f"{self.operator} node that gives `{self.outputs[0]}`"


class Graph:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.inputs, self.outputs = table.texts(INPUTS), table.texts(OUTPUTS)
        self.initializers = {each.text(NAME): each for each in table.tables(INITIALIZERS)}
        self.values = {each.text(NAME): each for each in table.tables(VALUES)}
        nodes = [Node(each) for each in table.tables(NODES)]
        makers = {name: number for number, node in enumerate(nodes) for name in node.outputs}
        earlier = {number: [makers[name] for name in node.reads if name in makers] for number, node in enumerate(nodes)}
        self.nodes = [nodes[number] for number in TopologicalSorter(earlier).static_order()]
        """Each after those that it reads."""

    def element_type(self, name: str) -> int:
        """ONNX's number for it, or 0 for what is not a tensor of this graph."""
        if name not in self.values or TYPE not in self.values[name].places:
            return 0
        declared = self.values[name].table(TYPE)
        return declared.table(TYPE_VALUE).number(0) if declared.number(TYPE_KIND, "<B") == TENSOR_KIND else 0

    def branches(self) -> Iterator[tuple[Node, str, "Graph"]]:
        """Every subgraph that has a node, at any depth, with its owner and its name there."""
        for node in self.nodes:
            for name, graph in node.subgraphs.items():
                if graph.nodes:
                    yield node, name, graph
                yield from graph.branches()


@dataclass(frozen=True)
class OpenFile:
    root: Table
    graph: Graph


@contextmanager
def opened(path: Path) -> Iterator[OpenFile]:
    with path.open("rb") as file:
        try:
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                root = Table(data, Table(data, 0).follow(0))
                yield OpenFile(root, Graph(root.table(MODEL).table(GRAPH)))
        except (struct.error, KeyError, ValueError) as error:
            raise OrtsmithError(f"{path.name} is cut short or damaged") from error
