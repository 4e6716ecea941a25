"""Which nodes run as one: a chain of element-wise steps, after an anchor if one fits."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

from ortsmith.models.fused.anchor import Anchor, Destination
from ortsmith.models.fused.elementwise import EXPRESSIONS, Inputs
from ortsmith.models.fused.graph import Graph, Node
from ortsmith.models.fused.layouts import Layouts
from ortsmith.models.fused.names import Order
from ortsmith.models.fused.program import Operand, Program, Term, gated, rewritten, terms_of
from ortsmith.models.fused.shapes import Shapes

MOST_NODES = 32


@dataclass(eq=False)
class Group:
    root: Node
    members: dict[str, Node]
    """The element-wise nodes, by output."""
    shapes: Shapes
    anchor: Anchor | None = None

    def term(self, anchor: Anchor | None = None) -> Term | None:
        """None if a member has a form that no step covers."""
        anchor, graph = anchor or self.anchor, self.root.graph

        @cache
        def term_of(name: str) -> Term:
            if anchor and name == anchor.node.output:
                return anchor.steps(term_of)
            if node := self.members.get(name):
                return EXPRESSIONS[node.kind](Inputs(node, term_of, self.shapes.rank)) or _refuse()
            if constant := graph.constant(name):
                return Operand(name, constant.array, constant.shape)
            return Operand(name, is_single=self.shapes.dims(name) in ((), (1,)))

        try:
            return term_of(self.root.output)
        except _Uncovered:
            return None

    def fits(self, anchor: Anchor | None = None) -> bool:
        term = self.term(anchor)
        return bool(term and Program.of(term) and self._can_store(term, anchor.order if anchor else ()))

    def add_to(self, layouts: Layouts) -> None:
        term = self.term()
        assert term
        if self.anchor:
            return self.anchor.add_to(Destination(layouts, self.root, self.anchor.order), term)
        orders = (layouts.home(each.name)[1] for each in terms_of(term) if isinstance(each, Operand))
        order = next((order for order in orders if order and self._can_store(term, order)), ())
        return Destination(layouts, self.root, order).add("Map", [], rewritten(term, gated), self.root)

    def _can_store(self, term: Term, order: Order) -> bool:
        operands = (each for each in terms_of(term) if isinstance(each, Operand) and each.name and not each.is_single)
        return not order or all(
            len(each.shape) <= len(order) if each.array else self.shapes.rank(each.name) == len(order)
            for each in operands
        )


class _Uncovered(Exception):
    pass


def _refuse() -> Term:
    raise _Uncovered


def is_float(node: Node) -> bool:
    """It takes float32 and gives one float32 result. Further inputs may be indices."""
    graph = node.graph
    return (
        bool(node.inputs)
        and graph.is_float(node.inputs[0])
        and graph.is_float(node.output)
        and not any(node.outputs[1:])
    )


def groups_of(graph: Graph, shapes: Shapes, anchor_of: Callable[[Node], Anchor | None]) -> Mapping[Node, Group]:
    """A node joins a group that has all its readers, so nothing is computed twice."""
    readers = graph.readers()
    groups: dict[Node | None, Group] = {}
    anchors: list[Anchor] = []

    def readers_group(node: Node) -> Group | None:
        group, *others = {groups.get(reader) for reader in readers[node.output]}
        is_open = group and not others and group.members and not group.anchor
        return group if group and is_open and not shapes.is_repeated(node.output, group.root.output) else None

    for node in filter(is_float, reversed(graph.nodes)):
        if node.kind not in EXPRESSIONS:
            anchors += filter(None, [anchor_of(node)])
        elif (alone := Group(node, {node.output: node}, shapes)).fits():
            group = readers_group(node) or alone
            if len(group.members) >= MOST_NODES or not Group(group.root, group.members | alone.members, shapes).fits():
                group = alone
            group.members[node.output], groups[node] = node, group
    for anchor in anchors:
        after = readers_group(anchor.node)
        if home := next((each for each in (after, Group(anchor.node, {}, shapes)) if each and each.fits(anchor)), None):
            home.anchor, groups[anchor.node] = anchor, home
    return {node: group for node, group in groups.items() if node}
