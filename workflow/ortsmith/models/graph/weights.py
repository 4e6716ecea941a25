"""A model's constant tensors with the nodes that read them, and storing each only once."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from ortsmith.models.graph.protos import all_graphs, all_nodes, attribute, keep, subgraphs

SMALLEST_SHARED = 4096
"""In bytes."""


@dataclass(eq=False)
class Weight:
    name: str
    tensor: TensorProto
    graph: GraphProto
    uses: list[tuple[GraphProto, NodeProto, int]] = field(default_factory=list)
    is_output: bool = False

    @property
    def bytes(self) -> int:
        return bytes_of(self.tensor)

    @property
    def is_table(self) -> bool:
        """Only lookups of rows read it."""
        reads = {(node.op_type, position, attribute(node, "axis", 0)) for _, node, position in self.uses}
        return len(self.tensor.dims) == 2 and reads == {("Gather", 0, 0)}

    def move_to_main_graph(self, model: ModelProto) -> None:
        """As an initializer, which every subgraph can read."""
        if any(each is self.tensor for each in model.graph.initializer):
            return
        model.graph.initializer.append(self.tensor)
        moved = model.graph.initializer[-1]
        moved.name = new_name(model, f"{self.name}/shared")
        self.replace_with(moved.name)
        self.name, self.tensor, self.graph = moved.name, moved, model.graph

    def replace_with(self, name: str) -> None:
        for _, node, position in self.uses:
            node.input[position] = name
        keep(self.graph.initializer, lambda each: each.name != self.name)
        keep(self.graph.node, lambda node: node.op_type != "Constant" or node.output[0] != self.name)


def bytes_of(tensor: TensorProto) -> int:
    return math.prod(tensor.dims) * helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize


def new_name(model: ModelProto, name: str) -> str:
    """No value's name starts with it."""
    taken = {each.name for graph in all_graphs(model) for each in graph.initializer}
    taken.update(each.name for graph in all_graphs(model) for each in graph.input)
    taken.update(output for node in all_nodes(model) for output in node.output)
    while any(each.startswith(name) for each in taken):
        name += "_"
    return name


def weights_of(model: ModelProto) -> list[Weight]:
    """Those that a node reads, and that a caller can neither override nor get as an output."""

    def walk(graph: GraphProto, outer: Mapping[str, Weight]) -> Iterator[Weight]:
        tensors = {each.name: each for each in graph.initializer}
        for node in graph.node:
            if node.op_type == "Constant" and node.attribute and node.attribute[0].HasField("t"):
                tensors[node.output[0]] = node.attribute[0].t
        inputs = {each.name for each in graph.input}
        own = {name: Weight(name, tensor, graph) for name, tensor in tensors.items() if name not in inputs}
        visible = {name: each for name, each in outer.items() if name not in inputs} | own
        for node in graph.node:
            for position, name in enumerate(node.input):
                if name in visible:
                    visible[name].uses.append((graph, node, position))
            for body in subgraphs(node):
                yield from walk(body, visible)
        for output in graph.output:
            if output.name in visible:
                visible[output.name].is_output = True
        yield from own.values()

    return [each for each in list(walk(model.graph, {})) if each.uses and not each.is_output]


def may_share(outline: ModelProto) -> bool:
    """Going by shapes alone: a table has the shape of another weight, or two graphs have weights of one shape."""
    for group in _alike(outline):
        if any(each.is_table for each in group) or any(each.graph is not group[0].graph for each in group):
            return True
    return False


def share_weights(model: ModelProto) -> bool:
    """Keeps one of equal weights, and of a table that a product also reads transposed. Returns whether it found any."""
    found = False
    for group in _alike(model):
        distinct: list[Weight] = []
        for weight in group:
            if twin := next((each for each in distinct if _equal(each.tensor, weight.tensor)), None):
                twin.move_to_main_graph(model)
                weight.replace_with(twin.name)
                twin.uses += weight.uses
                found = True
            else:
                distinct.append(weight)
        for table, other in itertools.permutations(distinct, 2):
            if table.is_table and other.uses and not other.is_table and is_transposed(table.tensor, other.tensor):
                other.move_to_main_graph(model)
                table.replace_with(other.name)
                for graph, node, _ in table.uses:
                    _look_up_columns(model, graph, node, other.tensor.dims[0])
                table.uses, found = [], True
    return found


def _alike(model: ModelProto) -> list[list[Weight]]:
    groups = defaultdict(list)
    for weight in weights_of(model):
        if weight.bytes >= SMALLEST_SHARED and weight.tensor.data_type != TensorProto.STRING:
            groups[weight.tensor.data_type, *sorted(weight.tensor.dims)].append(weight)
    return [group for group in groups.values() if len(group) > 1]


def _equal(one: TensorProto, other: TensorProto) -> bool:
    return one.dims == other.dims and _content(one) == _content(other)


def is_transposed(one: TensorProto, other: TensorProto) -> bool:
    if list(one.dims) != list(other.dims)[::-1]:
        return False
    ours, theirs = numpy_helper.to_array(one), numpy_helper.to_array(other).T
    return np.array_equal(ours[0], theirs[0]) and np.array_equal(ours, theirs)


def _content(tensor: TensorProto) -> bytes:
    return tensor.raw_data or numpy_helper.to_array(tensor).tobytes()


def _look_up_columns(model: ModelProto, graph: GraphProto, node: NodeProto, width: int) -> None:
    """The product keeps the layout that it is fast with, since it reads the whole table and a lookup a few rows."""
    indices, result = node.input[1], node.output[0]
    own = new_name(model, f"{result}/columns")
    types = (
        each.type.tensor_type
        for g in (graph, model.graph)
        for each in (*g.input, *g.value_info)
        if each.name == indices
    )
    rank = next((len(each.shape.dim) for each in types if each.HasField("shape")), None)
    node.ClearField("attribute")
    node.attribute.append(helper.make_attribute("axis", 1))
    node.output[0] = own
    before, after = [], [helper.make_node("Transpose", [own], [result], perm=[*range(1, (rank or 0) + 1), 0])]
    if rank is None:
        for name, value in (("all", -1), ("width", width)):
            graph.initializer.append(numpy_helper.from_array(np.array([value], np.int64), f"{own}/{name}"))
        node.input[1] = f"{own}/indices"
        before = [helper.make_node("Reshape", [indices, f"{own}/all"], [node.input[1]])]
        after = [
            helper.make_node("Transpose", [own], [f"{own}/rows"], perm=[1, 0]),
            helper.make_node("Shape", [indices], [f"{own}/outer"]),
            helper.make_node("Concat", [f"{own}/outer", f"{own}/width"], [f"{own}/shape"], axis=0),
            helper.make_node("Reshape", [f"{own}/rows", f"{own}/shape"], [result]),
        ]
    insert_around(graph, node, before, after)


def insert_around(graph: GraphProto, node: NodeProto, before: list[NodeProto], after: list[NodeProto]) -> None:
    place = next(index for index, each in enumerate(graph.node) if each is node)
    for offset, nodes in ((1, after), (0, before)):
        for each in reversed(nodes):
            graph.node.insert(place + offset, each)
