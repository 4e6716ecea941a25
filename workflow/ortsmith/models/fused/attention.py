"""softmax(steps(query * key)) * value as one node, which reads its inputs in whatever order they are stored."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from ortsmith.models.fused.anchor import Anchor, Destination
from ortsmith.models.fused.graph import Graph, Node
from ortsmith.models.fused.layouts import order_of, places
from ortsmith.models.fused.names import Order
from ortsmith.models.fused.products import MATMULS
from ortsmith.models.fused.program import RESULT, Program, Term, affine
from ortsmith.models.fused.shapes import Shapes

MOST_STEPS = 8
"""Between the scores and the softmax."""


@dataclass
class Attention(Anchor):
    """Its node is the product that gives the scores."""

    softmax: Node
    last: Node
    shown: Node | None
    """The softmax, or the reshape right after it, if the model has another use for that result."""
    ranks: tuple[int, ...]
    """Of the query, the key and the value."""
    output_order: Order

    @property
    def nodes(self) -> list[Node]:
        """Those after the scores' steps that it replaces."""
        return [self.softmax, self.shown or self.softmax, self.last]

    def steps(self, term_of: Callable[[str], Term]) -> Term:
        return RESULT if self.node.get("alpha", 1) == 1 else affine(RESULT, self.node.get("alpha"))

    def add_to(self, destination: Destination, steps: Term) -> None:
        layouts, inputs, attributes = destination.layouts, [], {}
        sides = (("query", self.node, 0), ("key", self.node, 1), ("value", self.last, 1))
        for (role, node, position), rank in zip(sides, self.ranks, strict=True):
            name, axes = node.inputs[position], _axes(node, position, rank)
            order = layouts.home(name)[1]
            if role == "query" and (order or range(rank))[-1] != axes[-1]:
                order = order_of(axes)
            inputs.append(layouts.take(name, order, node))
            attributes[role] = [(places(order) or range(rank))[axis] for axis in axes]
        program = Program.of(steps)
        assert program
        if self.shown and self.shown is not self.softmax:
            inputs.append(self.shown.inputs[1])
            attributes["reshapes"] = [1 + self.shown.get("allowzero", 0)]
        inputs += [layouts.take_operand(each, (), self.node) for each in program.operands]
        output = layouts.give(self.last.output, self.output_order)
        attributes |= {"output": places(self.output_order), **program.attributes}
        layouts.nodes.append(Node.own("Attention", inputs, output, self.softmax, **attributes))
        layouts.nodes[-1].outputs += self.shown.outputs if self.shown else ()


def _axes(node: Node, position: int, rank: int) -> list[int]:
    """Of an input, in the order that the product counts them."""
    side = "AB"[position]
    axes = [*range(1, rank - 1), 0, rank - 1] if node.get(f"transBatch{side}") else [*range(rank)]
    return [*axes[:-2], *axes[:-3:-1]] if node.get(f"trans{side}") else axes


def attentions_of(graph: Graph, shapes: Shapes) -> Iterator[Attention]:
    """Candidates: whether the steps before the softmax form one group is found later."""
    makers, readers = graph.makers(), graph.readers()

    def only_reader(node: Node) -> Node | None:
        return readers[node.output][0] if len(readers[node.output]) == 1 else None

    for softmax in (node for node in graph.nodes if node.kind == "Softmax" and graph.is_float(node.output)):
        axis = softmax.get("axis", -1 if softmax.record["version"] >= 13 else 1)
        between, last = _towards_product(softmax, readers)
        scores = _scores(softmax.inputs[0], makers)
        if not (last and scores) or axis not in (-1, (shapes.rank(softmax.inputs[0]) or 0) - 1):
            continue
        if last.inputs[1] == between[-1].output or last.get("alpha", 1) != 1:
            continue
        ranks = tuple(shapes.rank(name) or 0 for name in (*scores.inputs, last.inputs[1]))
        if min(ranks) < 2 or last.get("transA") or last.get("transBatchA"):
            continue
        if len(between) > 1 and not (makers[softmax.inputs[0]] is scores and _is_kept(scores, between[-1], shapes)):
            continue
        shown = None
        if not all(map(only_reader, between)):
            shown = between[1] if len(between) > 1 and only_reader(softmax) else softmax
            if _leads_to(graph, softmax, last.inputs[1]):
                continue
        after = only_reader(last)
        perm = after.get("perm", ()) if after and after.kind == "Transpose" else ()
        yield Attention(
            scores, softmax, last, shown, ranks, order_of(perm) if perm and perm[-1] == len(perm) - 1 else ()
        )


def _towards_product(softmax: Node, readers: Mapping[str, list[Node | None]]) -> tuple[list[Node], Node | None]:
    """The softmax with the reshapes after it, and the product that they lead to."""
    between = [softmax]
    while True:
        nodes = [node for node in readers[between[-1].output] if node and node.inputs[0] == between[-1].output]
        product = next((node for node in nodes if node.kind in MATMULS), None)
        if product or not (reshapes := [node for node in nodes if node.kind == "Reshape" and node.input(1)]):
            return between, product
        between.append(reshapes[0])


def _leads_to(graph: Graph, first: Node, name: str) -> bool:
    reached = {first.output}
    for node in graph.nodes:
        if not reached.isdisjoint(node.inputs) or not reached.isdisjoint(node.captures):
            reached.update(filter(None, node.outputs))
    return name in reached


def _scores(name: str, makers: Mapping[str, Node]) -> Node | None:
    """The nearest product of two computed values."""
    nodes = [makers[name]] if name in makers else []
    for _ in range(MOST_STEPS):
        if product := next((node for node in nodes if node.kind in MATMULS), None):
            return None if product.constant(1) else product
        nodes = list(dict.fromkeys(makers[each] for node in nodes for each in node.inputs if each in makers))
    return None


def _is_kept(scores: Node, reshape: Node, shapes: Shapes) -> bool:
    """The scores' shape is that after the reshape: with as many elements, two of three sizes prove it."""
    query, key = scores.inputs
    if {shapes.rank(name) for name in (query, key, reshape.output)} != {3}:
        return False
    batches = {shapes.size(query, _axes(scores, 0, 3)[0]), shapes.size(key, _axes(scores, 1, 3)[0])}
    keys = shapes.size(key, _axes(scores, 1, 3)[2])
    return batches == {shapes.size(reshape.output, 0)} and keys == shapes.size(reshape.output, 2)
