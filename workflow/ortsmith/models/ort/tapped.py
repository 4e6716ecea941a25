"""Copies of an `.ort` file that show, or also take, the values between its nodes.

The nodes and weights stay the file's own bytes. A new root goes before them and new names after them, since a
FlatBuffers reference can only point forward.
"""

import struct
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import flatbuffers

from ortsmith.models.ort.document import CHUNK, FIELDS, LARGE_ALIGNMENT
from ortsmith.models.ort.graph import (
    EDGES,
    EDGES_NODE,
    GRAPH,
    INCOMING,
    INDEX,
    INPUTS,
    MODEL,
    NAME,
    NODE_OUTPUTS,
    OUTGOING,
    OUTPUTS,
    SAVED_OPTIMIZATIONS,
    TYPE,
    VALUES,
    Graph,
    OpenFile,
    Table,
)

BRANCH = "ortsmith branch "


def computed(name: str) -> str:
    """What the node that gives a cut value calls it."""
    return f"{name} as computed"


def write_showing(file: OpenFile, shown: Sequence[str], path: Path) -> None:
    """With more outputs, and with a node of each branch named after that branch's number, for a profile to tell."""
    graph = file.graph
    names = {
        branch.nodes[0].table.places[NAME]: f"{BRANCH}{number} " for number, (*_, branch) in enumerate(graph.branches())
    }
    _write(file, (), graph.inputs, list(dict.fromkeys([*graph.outputs, *shown])), names, path)


def write_cut(file: OpenFile, cuts: Collection[str], path: Path) -> None:
    """Each cut value becomes an input of the nodes that read it, and an output of the node that gives it."""
    graph, names = file.graph, dict[int, str]()
    for node in graph.nodes:
        places = zip(node.table.items(NODE_OUTPUTS), node.outputs, strict=True)
        names |= {place: computed(name) for place, name in places if name in cuts}
    outputs = [*map(computed, cuts), *(name for name in graph.outputs if name not in cuts)]
    _write(file, cuts, [*graph.inputs, *cuts], outputs, names, path)


def _write(
    file: OpenFile,
    cuts: Collection[str],
    inputs: Sequence[str],
    outputs: Sequence[str],
    names: Mapping[int, str],
    path: Path,
) -> None:
    """`names` gives the new text for some places."""
    head, added = _Head(), {computed(name): file.graph.values[name].table(TYPE) for name in cuts}
    values = [-each.at for each in file.graph.values.values()]
    values += [head.table({NAME: head.CreateString(name), TYPE: -declared.at}) for name, declared in added.items()]
    lists = {VALUES: values, INPUTS: [*map(head.CreateString, inputs)], OUTPUTS: [*map(head.CreateString, outputs)]}
    lists[EDGES] = _edges_without(cuts, file.graph, head)
    # A saved optimization would remove the very values that are asked for.
    changes = {field: head.vector(items) for field, items in lists.items()} | {SAVED_OPTIMIZATIONS: 0}
    graph = head.changed(file.graph.table, "Graph", changes)
    model = head.changed(file.root.table(MODEL), "Model", {GRAPH: graph})
    root = head.changed(file.root, "InferenceSession", {MODEL: model})
    head.minalign = LARGE_ALIGNMENT
    head.Finish(root, file.root.data[4:8])
    with path.open("wb") as copy:
        start, data = copy.write(head.Output()), file.root.data
        for at in range(0, len(data), CHUNK):
            copy.write(data[at : at + CHUNK])
        targets = {}
        for place, name in names.items():
            copy.write(bytes(-copy.tell() % 4))
            targets[start + place] = copy.tell()
            copy.write(struct.pack("<I", len(name.encode())) + name.encode() + b"\0")
        for place, target in targets.items():
            copy.seek(place)
            copy.write(struct.pack("<I", target - place))


def _edges_without(cuts: Collection[str], graph: Graph, head: "_Head") -> list[int]:
    """Newer releases refuse an edge whose two ends name different values."""
    gone = {
        (node.table.number(INDEX), slot)
        for node in graph.nodes
        for slot, name in enumerate(node.outputs)
        if name in cuts
    }
    tables = []
    for edges in graph.table.tables(EDGES):
        own = edges.number(EDGES_NODE)
        kept = {
            INCOMING: [end for end in edges.edge_ends(INCOMING) if end[:2] not in gone],
            OUTGOING: [end for end in edges.edge_ends(OUTGOING) if (own, end[1]) not in gone],
        }
        vectors = {side: head.edge_ends(ends) for side, ends in kept.items()}
        tables.append(head.table(vectors, {EDGES_NODE: ("I", own)}))
    return tables


class _Head(flatbuffers.Builder):  # type: ignore[misc]
    """A builder counts back from its end, so what lies in the file after it has a negative offset."""

    def vector(self, items: Sequence[int]) -> int:
        self.StartVector(4, len(items), 4)
        for item in reversed(items):
            self.PrependUOffsetTRelative(item)
        return int(self.EndVector())

    def edge_ends(self, ends: Sequence[Sequence[int]]) -> int:
        self.StartVector(12, len(ends), 4)
        for number in reversed([number for end in ends for number in end]):
            self.PrependInt32(number)
        return int(self.EndVector())

    def table(self, references: Mapping[int, int], numbers: Mapping[int, tuple[str, int]] = {}) -> int:
        self.StartObject(max({*references, *numbers}) + 1)
        for field, (size, number) in numbers.items():
            (self.PrependInt64Slot if size == "q" else self.PrependInt32Slot)(field, number, 0)
        for field, offset in references.items():
            self.PrependUOffsetTRelativeSlot(field, offset, 0)
        return int(self.EndObject())

    def changed(self, old: Table, kind: str, changes: Mapping[int, int]) -> int:
        sizes = {field: form for field, (_, form) in enumerate(FIELDS[kind]) if form in ("q", "I")}
        numbers = {field: (form, old.number(field, f"<{form}")) for field, form in sizes.items()}
        kept = {field: -old.follow(place) for field, place in old.places.items() if field not in sizes}
        return self.table({**kept, **changes}, numbers)
