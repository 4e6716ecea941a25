"""From an `.ort` file that any ONNX Runtime loads to one for ortsmith's kernels."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path

from ortsmith.config.optimize import Lossy
from ortsmith.models.fused.anchor import Anchor
from ortsmith.models.fused.attention import Attention, attentions_of
from ortsmith.models.fused.forests import forest_of
from ortsmith.models.fused.graph import Graph, Node
from ortsmith.models.fused.groups import Group, groups_of
from ortsmith.models.fused.layouts import Layouts
from ortsmith.models.fused.lookups import lookup_of
from ortsmith.models.fused.movers import add_moved, is_idle
from ortsmith.models.fused.products import Sharing, product_of
from ortsmith.models.fused.shapes import CONVOLUTIONS, Shapes
from ortsmith.models.fused.windows import NARROWEST, column_sums_of, image_anchor_of, normalization_of
from ortsmith.models.ort.document import UnknownField, read_document, write_document
from ortsmith.plan.operators.required import IN_PLACE, NARROWED, OWN

WORTHY_WEIGHTS, WORTHY_NODES = 1024, 4
"""A model that gains less keeps ONNX Runtime's kernels, and its library is spared ours."""
WORTHY = ("Attention", "Forest")
NARROW_SIZE = 32
ENDS_IMAGES = ("Reshape", "Flatten", "Transpose", "Shape", "MatMul", "Gemm")

log = logging.getLogger(__name__)


def write_fused(portable: Path, path: Path, narrowing: Lossy | None = None) -> bool:
    """False if it wrote nothing, since too little would be gained. `narrowing` has the options of `int16`."""
    try:
        with read_document(portable) as document:
            model = document["model"]
            graph = Graph(model["graph"])
            before = sum(1 for _ in graph.all_nodes())
            _fuse(graph, Sharing(graph))
            graph.save()
            if not _is_worthwhile(nodes := [*graph.all_nodes()], before):
                return False
            for node in nodes:
                if narrowing and _gains_by_narrowing(node) and node.name not in narrowing.keep_float:
                    node.record["operator"] = NARROWED[node.operator]
            marks = [OWN, *([IN_PLACE] if _reads_in_place(nodes) else [])]
            model["opsets"] += [{"name": name, "version": 1} for name in marks]
            write_document(document, path)
    except UnknownField as table:
        log.warning("This ONNX Runtime's `.ort` files have new fields in %s, so they keep its own kernels.", table)
        return False
    return True


def _is_worthwhile(nodes: list[Node], before: int) -> bool:
    own = [node for node in nodes if node.domain == OWN]
    weights = sum(constant.size for node in own if node.get("filters") and (constant := node.constant(1)))
    saved = before - sum(node.operator != "Transpose" for node in nodes)
    return weights >= WORTHY_WEIGHTS or any(saved >= WORTHY_NODES or node.operator in WORTHY for node in own)


def _gains_by_narrowing(node: Node) -> bool:
    """Each input must be narrowed, which takes as long as multiplying it by a few filters."""
    if node.domain != OWN or node.operator not in NARROWED:
        return False
    (channels,), (filters,) = (node.get(name, [NARROW_SIZE]) for name in ("channels", "filters"))
    return bool(
        node.get("groups", [1]) == [1] and min(channels * math.prod(node.get("kernel", ())), filters) >= NARROW_SIZE
    )


def _reads_in_place(nodes: list[Node]) -> bool:
    """Few of the weights go to ONNX Runtime's kernels, which may copy them and then free the file's bytes."""
    sizes = {True: 0, False: 0}
    for node in nodes:
        constants = filter(None, map(node.graph.constant, node.inputs))
        sizes[node.domain == OWN or node.kind == "Gather"] += sum(
            len(each.record.get("data", b"")) for each in constants
        )
    return sizes[True] > 3 * sizes[False]


def _fuse(graph: Graph, sharing: Sharing) -> None:
    _simplify(graph)
    shapes = Shapes(graph)
    groups, layouts = _groups(graph, shapes, sharing), Layouts(graph)
    for node in graph.nodes:
        if group := groups.get(node):
            if node is (group.anchor.last if isinstance(group.anchor, Attention) else group.root):
                group.add_to(layouts)
        elif not add_moved(node, layouts):
            node.inputs[:] = [layouts.take(name, (), node) for name in node.inputs]
            for name in node.captures:
                layouts.restore(name, node)
            for subgraph in node.subgraphs:
                _fuse(subgraph, sharing)
            layouts.nodes.append(node)
    for name in graph.outputs if graph.nodes else ():
        layouts.restore(name, graph.nodes[-1])
    graph.nodes = layouts.nodes
    graph.sort()


def _groups(graph: Graph, shapes: Shapes, sharing: Sharing) -> dict[Node, Group]:
    images: set[str] = set()
    for node in graph.nodes:
        if node.kind in CONVOLUTIONS or (node.kind not in ENDS_IMAGES and not images.isdisjoint(node.inputs)):
            images.update(filter(None, node.outputs))
    makers = graph.makers()
    attentions = {each.node: each for each in attentions_of(graph, shapes)}

    def anchor_of(node: Node) -> Anchor | None:
        found: Anchor | None = (
            attentions.get(node) or lookup_of(node, shapes, makers) or product_of(node, shapes, sharing)
        )
        found = found or normalization_of(node, shapes) or column_sums_of(node, shapes)
        return found or (image_anchor_of(node, shapes) if node.inputs[0] in images else None)

    while True:
        groups, readers = dict(groups_of(graph, shapes, anchor_of)), graph.readers()
        whole = {
            node: each
            for node, each in attentions.items()
            if readers[groups[node].root.output] == [each.softmax] and each.last not in {*groups, *attentions}
        }
        if len(whole) == len(attentions):
            return groups | {node: groups[each.node] for each in whole.values() for node in each.nodes}
        attentions = whole


def _simplify(graph: Graph) -> None:
    same: dict[str, str] = {}
    for node in graph.nodes:
        node.inputs[:] = [same.get(name, name) for name in node.inputs]
        if is_idle(node):
            same[node.output] = node.inputs[0]
    graph.nodes = [part for node in graph.nodes for part in _parts(forest_of(node) or node)]
    graph.prune()


def _parts(node: Node) -> Iterator[Node]:
    """A sum before a normalization belongs with the product before it."""
    graph, scale, bias = node.graph, node.constant(2), node.constant(3)
    is_plain = scale and scale.size >= NARROWEST and (bias or not node.input(3)) and not any(node.outputs[1:3])
    if node.kind != "com.microsoft.SkipLayerNormalization" or not is_plain or not graph.is_float(node.output):
        yield node
        return

    def part(operator: str, inputs: list[str], output: str) -> Node:
        record = node.record | {
            "domain": "",
            "operator": operator,
            "inputs": inputs,
            "outputs": [graph.declare(output)],
        }
        return Node(record, graph)

    term, total = node.inputs[0], "".join(node.outputs[3:]) or f"{node.output} sum"
    if node.input(4):
        yield part("Add", [term, node.inputs[4]], term := f"{node.output} biased")
    yield part("Add", [term, node.inputs[1]], total)
    yield part("LayerNormalization", [total, *node.inputs[2:4]], node.output)
