"""Element-wise arithmetic as terms, and as the instructions that the kernels run."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any

from ortsmith.models.cases.values import Tensor

Code = IntEnum(
    "Code",
    "AFFINE CLIP GATE OVER UNDER ADD SUBTRACT MULTIPLY DIVIDE MINIMUM MAXIMUM "
    "LEAKY PRELU ABSOLUTE GELU ROOT SIGMOID TANH ERF EXP",
    start=0,
)
"""As in runtime/kernels/kernels.h, like the next two."""
SLOTS, OPERANDS = 6, 8
MODERATE = 1e6
"""Constants beyond it are masks, whose products could overflow."""


@dataclass(frozen=True, eq=False)
class Operand:
    name: str
    array: Callable[[], Tensor] | None = None
    """For a constant."""
    shape: tuple[int, ...] = ()
    """Of a constant."""
    is_single: bool = False
    """It has one element, which is the same in any order."""


@dataclass(frozen=True, eq=False)
class Step:
    code: Code
    sources: tuple["Term", ...]
    constants: tuple[float, ...] = ()
    """AFFINE has a factor and a shift, CLIP its bounds, and GATE both: it gives x * clip(factor * x + shift)."""


Term = Operand | Step
RESULT = Operand("")
"""Of the convolution or other operator that the steps follow."""


def affine(x: Term, factor: float, shift: float = -0.0) -> Step:
    """Adding negative zero changes nothing, not even the sign of a zero."""
    return Step(Code.AFFINE, (x,), (factor, shift))


def clip(x: Term, low: float, high: float) -> Step:
    return Step(Code.CLIP, (x,), (low, high))


def step(code: Code, *sources: Term) -> Step:
    return Step(code, sources)


def terms_of(root: Term) -> list[Term]:
    """Each once, after its sources."""
    found: dict[Term, None] = {}

    def visit(term: Term) -> None:
        if term not in found:
            for source in term.sources if isinstance(term, Step) else ():
                visit(source)
            found[term] = None

    visit(root)
    return list(found)


def steps_of(root: Term) -> Iterator[Step]:
    return (term for term in terms_of(root) if isinstance(term, Step))


def rewritten(root: Term, change: Callable[[Step], Term], known: dict[Term, Term] | None = None) -> Term:
    """`change` sees each step with its sources already changed."""
    new = dict(known or {})
    for old in steps_of(root):
        if old not in new:
            new[old] = change(replace(old, sources=tuple(new.get(source, source) for source in old.sources)))
    return new.get(root, root)


def next_step(root: Term) -> Step | None:
    """The only step that reads the result, if there is just one."""
    readers = [each for each in steps_of(root) if RESULT in each.sources]
    return readers[0] if len(readers) == 1 else None


def without(root: Term, done: Step) -> Term:
    """Once that step has become part of the result."""
    return rewritten(root, lambda each: each, {done: RESULT})


def _is(term: Term, code: Code) -> Step | None:
    return term if isinstance(term, Step) and term.code == code else None


def gated(it: Step) -> Term:
    """Hard swish, however it was spelled."""
    for x, other in (it.sources, it.sources[::-1]) if it.code == Code.MULTIPLY else ():
        bounds = _is(other, Code.CLIP)
        if (line := bounds and _is(bounds.sources[0], Code.AFFINE)) and bounds and line.sources[0] is x:
            return Step(Code.GATE, (x,), (*bounds.constants, *line.constants))
    return it


def is_moderate(*numbers: float) -> bool:
    return all(not number or 1 / MODERATE < abs(number) < MODERATE for number in numbers)


def as_affine(it: Step) -> Step:
    is_division = it.code == Code.OVER and it.constants[0] and is_moderate(*it.constants)
    return affine(it.sources[0], 1 / it.constants[0]) if is_division else it


def merged(it: Step) -> Term:
    """Fewer steps that round differently, for use after a sum that does so anyway."""
    it = as_affine(it)
    if it.code != Code.AFFINE or not it.constants[0] or not is_moderate(*it.constants):
        return it
    factor, shift = it.constants
    if (line := _is(it.sources[0], Code.AFFINE)) and is_moderate(*line.constants):
        return affine(line.sources[0], line.constants[0] * factor, line.constants[1] * factor + shift)
    if gate := _is(it.sources[0], Code.GATE):
        low, high, slope, offset = (factor * each for each in gate.constants)
        scaled = replace(gate, constants=(*((low, high) if factor > 0 else (high, low)), slope, offset))
        return affine(scaled, 1, shift) if shift else scaled
    return it


def split_activation(root: Term) -> tuple[tuple[float, ...], Term]:
    """What a product's kernel can apply as it stores, and the rest."""
    first = next_step(root)
    if first and first.code == Code.CLIP:
        return (*first.constants, 0, 0, 0), without(root, first)
    if not first or first.code != Code.GATE or not first.constants[2]:
        return (), root
    second = next_step(root := without(root, first))
    if second and second.code == Code.AFFINE and second.constants[0] == 1:
        return (*first.constants, second.constants[1]), without(root, second)
    return (*first.constants, 0), root


@dataclass
class Program:
    operands: list[Operand]
    """Without the result, which comes before them."""
    numbers: list[int] = field(default_factory=list)
    constants: list[float] = field(default_factory=list)

    @classmethod
    def of(cls, root: Term) -> "Program | None":
        """None if it needs more operands or slots than there are."""
        terms = terms_of(root)
        operands = sorted((term for term in terms if isinstance(term, Operand)), key=lambda term: term is not RESULT)
        places: dict[Term, int] = {operand: SLOTS + number for number, operand in enumerate(operands)}
        last_reader = {source: each for each in steps_of(root) for source in each.sources}
        program, free = cls([each for each in operands if each is not RESULT]), set(range(SLOTS))
        for each in steps_of(root):
            free |= {
                places[source] for source in each.sources if isinstance(source, Step) and last_reader[source] is each
            }
            if not free or len(operands) > OPERANDS:
                return None
            free.remove(places.setdefault(each, min(free)))
            program.numbers += [each.code, places[each], places[each.sources[0]], places[each.sources[-1]]]
            program.constants += [*map(float, each.constants), *[0.0] * (4 - len(each.constants))]
        return program

    @property
    def attributes(self) -> dict[str, Any]:
        return {"program": self.numbers, "constants": self.constants}


def gelu(x: Term) -> Term:
    return step(Code.GELU, x)


def tanh_gelu(x: Term) -> Term:
    root = math.sqrt(2 / math.pi)
    cubic = step(Code.MULTIPLY, x, affine(step(Code.MULTIPLY, x, x), 0.044715 * root, root))
    return step(Code.MULTIPLY, x, affine(step(Code.TANH, cubic), 0.5, 0.5))
