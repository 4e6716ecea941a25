"""An operator whose kernel can also run the element-wise steps that follow it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ortsmith.models.fused.graph import Node
from ortsmith.models.fused.layouts import Layouts
from ortsmith.models.fused.names import Order
from ortsmith.models.fused.program import RESULT, Program, Term


@dataclass(frozen=True)
class Destination:
    """The last node of a group, and the order in which its result is stored."""

    layouts: Layouts
    node: Node
    order: Order

    def add(self, operator: str, inputs: Sequence[str], steps: Term, like: Node, **attributes: Any) -> None:
        program = Program.of(steps)
        assert program, "a group grows only while its steps fit"
        operands = [self.layouts.take_operand(each, self.order, like) for each in program.operands]
        output = self.layouts.give(self.node.output, self.order)
        self.layouts.nodes.append(
            Node.own(operator, [*inputs, *operands], output, like, **attributes, **program.attributes)
        )


@dataclass
class Anchor(ABC):
    node: Node

    @property
    def order(self) -> Order:
        """Of its result."""
        return ()

    def steps(self, term_of: Callable[[str], Term]) -> Term:
        """Those that are part of its node."""
        return RESULT

    @abstractmethod
    def add_to(self, destination: Destination, steps: Term) -> None: ...
