"""A set of operators and element types, and its text in ONNX Runtime's config format."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Literal, NamedTuple

BLOCKED = "com.microsoft.nchwc"
OWN = "ortsmith"
"""The domain of the operators that only runtimes built by ortsmith have."""
IN_PLACE = "ortsmith.in_place"
"""A model that imports this opset has its weights used where they lie in the file's bytes."""
NARROWED = {name: f"{name}Int16" for name in ("Attention", "Conv", "MatMul", "WinogradConv")}
"""Those of them that can compute in 16-bit integers, and their names then."""
OWN_OPERATORS = (
    *NARROWED,
    *NARROWED.values(),
    *("DepthwiseConv", "Enlarge", "Forest", "LookUp", "Map", "Normalize", "Pool", "Resize", "Shape", "Transpose"),
)
ONNX = "ai.onnx"
ML = "ai.onnx.ml"
CONTRIB = "com.microsoft"
Side = Literal["inputs", "outputs", "custom"]
WITHOUT = "# without modes:"
"""To ONNX Runtime's tools, a comment."""


class Operator(NamedTuple):
    domain: str
    opset: int
    name: str

    def __str__(self) -> str:
        return f"{self.domain};{self.opset};{self.name}"


class Argument(NamedTuple):
    """An input or output whose types can be limited. Limits hold for all opsets of its operator at once."""

    domain: str
    name: str
    side: Side
    position: int = 0

    def __str__(self) -> str:
        return "the inputs" if self.side == "custom" else f"{self.side.removesuffix('s')} {self.position}"


class TypeUse(NamedTuple):
    argument: Argument
    types: tuple[str, ...]
    """One C++ type name, or OneHot's three for a `custom` argument."""


class Mode(NamedTuple):
    """A part of a kernel. A node needs it if it has one of the settings."""

    name: str
    operators: tuple[tuple[str, str], ...]
    """The domain and name of all that share the code."""
    settings: tuple[tuple[str, str], ...] = ()
    """Each is a key and its value, as `modes.py` describes them."""


@dataclass(frozen=True)
class RequiredOperators:
    """An argument that no `TypeUse` names needs every type, and an operator needs every mode that is not `unused`."""

    operators: frozenset[Operator] = frozenset()
    types: frozenset[TypeUse] = frozenset()
    unused: frozenset[Mode] = frozenset()

    def __iter__(self) -> Iterator[Operator]:
        return iter(sorted(self.operators))

    def __len__(self) -> int:
        return len(self.operators)

    def __or__(self, other: "RequiredOperators") -> "RequiredOperators":
        return union((self, other))

    @cached_property
    def names(self) -> frozenset[tuple[str, str]]:
        """Each operator's domain and name."""
        return frozenset((operator.domain, operator.name) for operator in self.operators)

    @cached_property
    def limited(self) -> frozenset[Argument]:
        return frozenset(use.argument for use in self.types)

    def needs_all(self, argument: Argument) -> bool:
        return (argument.domain, argument.name) in self.names and argument not in self.limited

    def needs(self, mode: Mode) -> bool:
        return mode not in self.unused and not self.names.isdisjoint(mode.operators)

    def with_every_mode(self) -> "RequiredOperators":
        return replace(self, unused=frozenset())

    def without_types(self) -> "RequiredOperators":
        return RequiredOperators(self.operators)

    @property
    def text(self) -> str:
        """Equal sets give equal text.

        One opset a line, and an operator's whole types wherever it appears: upstream's parser shares one set
        among the opsets of a line, and keeps only the last types it sees.
        """
        by_operator = groupby(sorted(self.types), lambda use: (use.argument.domain, use.argument.name))
        limits = {name: _types_json(uses) for name, uses in by_operator}
        lines = [
            f"{domain};{opset};{','.join(each.name + limits.get((domain, each.name), '') for each in operators)}\n"
            for (domain, opset), operators in groupby(self, lambda each: (each.domain, each.opset))
        ]
        if self.unused:
            lines.append(f"{WITHOUT} {','.join(mode.name for mode in sorted(self.unused))}\n")
        return "".join(lines)


def union(parts: Iterable[RequiredOperators]) -> RequiredOperators:
    """An argument stays limited only if every part that has its operator limits it."""
    distinct = set(parts)
    having = Counter(name for part in distinct for name in part.names)
    limiting = Counter(argument for part in distinct for argument in part.limited)
    limited = {argument for argument, count in limiting.items() if count == having[argument.domain, argument.name]}
    unused = {mode for part in distinct for mode in part.unused}
    return RequiredOperators(
        frozenset(operator for part in distinct for operator in part.operators),
        frozenset(use for part in distinct for use in part.types if use.argument in limited),
        frozenset(mode for mode in unused if not any(part.needs(mode) for part in distinct)),
    )


def _types_json(uses: Iterable[TypeUse]) -> str:
    entry: dict[str, object] = {}
    for side, of_side in groupby(uses, lambda use: use.argument.side):
        if side == "custom":
            entry[side] = [use.types for use in of_side]
        else:
            by_position = groupby(of_side, lambda use: use.argument.position)
            entry[side] = {position: [use.types[0] for use in group] for position, group in by_position}
    return json.dumps(entry)
