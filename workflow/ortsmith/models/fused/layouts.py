"""The order in which each value's axes are stored. A Transpose changes only that, and moves nothing until it must."""

from collections.abc import Sequence

import numpy as np

from ortsmith.models.fused.graph import Graph, Node
from ortsmith.models.fused.names import Order, stored_name
from ortsmith.models.fused.program import Operand


def order_of(axes: Sequence[int]) -> Order:
    return () if list(axes) == sorted(axes) else tuple(axes)


def channels_last(rank: int) -> Order:
    return order_of((0, *range(2, rank), 1))


def places(order: Order) -> list[int]:
    """Where each axis is stored."""
    return [order.index(axis) for axis in range(len(order))]


class Layouts:
    """Collects a graph's new nodes."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.nodes: list[Node] = []
        self._homes: dict[str, tuple[str, Order]] = {}
        self._copies: set[str] = set()

    def home(self, name: str) -> tuple[str, Order]:
        """The tensor that first held the value."""
        return self._homes.get(name, (name, ()))

    def give(self, name: str, order: Order) -> str:
        """The name for a node's output that holds the value in that order."""
        self._homes[name] = self.graph.declare(stored_name(name, order)), order
        return self._homes[name][0]

    def alias(self, name: str, source: str, perm: Sequence[int] = ()) -> None:
        stored, order = self.home(source)
        self._homes[name] = stored, order_of([perm.index(axis) for axis in order or sorted(perm)]) if perm else order

    def take(self, name: str, order: Order, reader: Node) -> str:
        stored, its_order = self.home(name)
        return stored if its_order == order else self._copy(name, order, reader)

    def restore(self, name: str, reader: Node) -> None:
        """For a subgraph or the caller, who know the value by its own name."""
        if self.home(name)[0] != name:
            self._copy(name, (), reader)

    def take_operand(self, operand: Operand, order: Order, reader: Node) -> str:
        """A constant is rearranged now, and may have a lower rank."""
        if operand.array is None:
            return self.take(operand.name, () if operand.is_single else order, reader)
        constant = self.graph.constant(operand.name)
        if constant and (not order or constant.size == 1):
            return operand.name
        array = operand.array()
        array = np.expand_dims(array, tuple(range(len(order) - array.ndim))).transpose(order) if order else array
        return (constant.owner if constant else self.graph).add_constant(stored_name(operand.name, order), array)

    def _copy(self, name: str, order: Order, reader: Node) -> str:
        (stored, its_order), copy = self.home(name), self.graph.declare(stored_name(name, order))
        if copy not in self._copies:
            self._copies.add(copy)
            axes = [(its_order or sorted(order)).index(axis) for axis in order or sorted(its_order)]
            self.nodes.append(node := Node.own("Transpose", [stored], copy, reader, axes=axes))
            node.record["name"] = ""
        return copy
