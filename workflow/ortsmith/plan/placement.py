"""Which provider really ran a model's nodes."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Self

from ortsmith.base.records import Record

_OPERATOR = re.compile(r"while running (\w+) node|(?:implementation for|kernel for) (?:[\w.]+\.)?(\w+)\(")


class Placement(Record):
    nodes: dict[str, int]
    """By provider. NNAPI and QNN count each run of nodes that they take as one."""
    cpu_operators: tuple[str, ...]

    @classmethod
    def of_profile(cls, path: Path) -> Self:
        events = [event for event in json.loads(path.read_bytes(), strict=False) if "provider" in event.get("args", {})]
        ran = {
            (
                event["name"],
                event["args"]["op_name"],
                event["args"]["provider"].removesuffix("ExecutionProvider").lower(),
            )
            for event in events
        }
        return cls(
            nodes=dict(sorted(Counter(provider for _, _, provider in ran).items())),
            cpu_operators=tuple(sorted({operator for _, operator, provider in ran if provider == "cpu"})),
        )

    @property
    def effective(self) -> str:
        """A provider that was added but took no node does not count."""
        return next((provider for provider in self.nodes if provider != "cpu"), "cpu")

    def __str__(self) -> str:
        if self.effective == "cpu":
            return "all nodes on cpu"
        return f"{self.nodes[self.effective]} of {sum(self.nodes.values())} nodes on {self.effective}"


class ProviderVerdict(Record):
    """One model's cases, run with options that verification does not otherwise use."""

    placement: Placement | None = None
    problem: str | None = None
    unavailable: bool = False
    """The problem is that the library or the device lacks the provider."""


def failed_operator(problem: str) -> str | None:
    named = _OPERATOR.search(problem)
    return named[1] or named[2] if named else None
