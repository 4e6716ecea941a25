"""Stores what each node of an `.ort` file gives on the stock wheel, so that a runtime can be judged node by node."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from ortsmith.models.cases.runs import Values, Wheel, arrays_in, bytes_in, nudged
from ortsmith.models.cases.values import DTYPES, ELEMENT_TYPES, Value, write_values
from ortsmith.models.cases.variations import Variation
from ortsmith.models.ort.graph import Graph, Node, OpenFile
from ortsmith.models.ort.tapped import computed, write_cut, write_showing
from ortsmith.models.proof import arithmetic
from ortsmith.models.proof.arithmetic import COARSE, Trait, precision_of, traits_of
from ortsmith.plan.checks import CheckedValue, ChecksFolder, NodeCase, Rule

# float16 is left out: ONNX Runtime computes it in float32 on most processors, and rounds where it sees fit.
CUTTABLE = set(DTYPES) - {ELEMENT_TYPES["float16"]}
LAST_BITS = 2**-22
BUDGET_BYTES, MOST_BYTES = 40 * 2**20, 2**30
MOST_CASES = 24
SECONDS = 600


class NodeCases:
    def __init__(self, plain: OpenFile, shipped: Graph, folder: ChecksFolder, scratch: Path) -> None:
        """`plain` is the shipped file, or where that has a layout for one processor, the same graph without it."""
        self._plain, self._folder, self._scratch = plain, folder, scratch
        traits, known = traits_of(shipped), {name for node in plain.graph.nodes for name in node.outputs}
        made = {name: node for node in shipped.nodes for name in node.outputs if name and name in known}
        self.cuts = {
            name: None
            for name in made
            if shipped.element_type(name) in CUTTABLE
            and (traits[name] or name in shipped.outputs)
            and (plain.graph is shipped or made[name].domain != arithmetic.BLOCKED_DOMAIN or _unblocks(made[name]))
        }
        local = traits_of(shipped, self.cuts)
        self._casts = casts_to_integers(plain.graph)
        self.unjudged = [node for name, node in made.items() if Trait.RANDOM in local[name] and node.subgraphs]
        """Nodes with noise inside, which cannot be fed from outside."""
        self.values = tuple(
            CheckedValue(name=name, node=str(node), reads=tuple(node.reads), rule=rule, is_cut=name in self.cuts)
            for name, node in made.items()
            if (name in self.cuts or name in shipped.outputs) and (rule := _rule(node, shipped, local[name]))
        )
        self.cases: list[NodeCase] = []
        self.lively: set[str] = set()
        """The values that were finite and not zero in some case."""

    def store(self, needed: Sequence[Variation], others: Sequence[Variation]) -> None:
        """Each of the `needed` that is not too large, and others while the budget lasts."""
        showing, cut = self._scratch / "showing.ort", self._scratch / "cut.ort"
        write_showing(self._plain, [*self.cuts], showing)
        write_cut(self._plain, self.cuts, cut)
        shows, takes = Wheel(showing), Wheel(cut)

        def store_all() -> tuple[list[NodeCase], set[str]]:
            spent = last = 0
            for number, case in enumerate([*needed, *others]):
                if number >= len(needed) and (spent + last > BUDGET_BYTES or len(self.cases) >= MOST_CASES):
                    break
                last = self._store(case, shows, takes)
                spent += last
            return self.cases, self.lively

        self.cases, self.lively = shows.within(store_all, SECONDS) or ([], set())

    def _store(self, case: Variation, shows: Wheel, takes: Wheel) -> int:
        """Returns its size, or 0 if it does not fit."""
        shown = shows.or_none(case.inputs)
        if not shown or (size := bytes_in(shown)) > MOST_BYTES:
            return 0
        inputs = case.inputs | {name: shown[name] for name in self.cuts}
        if not (moved := takes.or_none(nudged(inputs, LAST_BITS)) or takes.or_none(inputs)):
            return 0
        noise = dict(self._noise(shown, moved))
        undefined = [name for name, source in self._casts.items() if source in inputs and name in shown]
        undefined = [name for name in undefined if overflows(inputs[self._casts[name]], shown[name])]
        with_nan = {name for name, value in inputs.items() if _has_nan(value)}
        undefined += [each.name for each in self.values if with_nan.intersection(each.reads)]
        write_values(self._folder.node_inputs(len(self.cases)), inputs)
        write_values(self._folder.node_expected(len(self.cases)), {n: v for n, v in shown.items() if n not in inputs})
        self.lively |= {name for name, value in shown.items() if is_lively(value)} - set(undefined)
        self.cases.append(NodeCase(label=case.label, noise=noise, undefined=tuple(undefined)))
        return size

    def _noise(self, shown: Values, moved: Values) -> Iterator[tuple[str, float]]:
        for each in self.values:
            before, after = shown[each.name], moved[computed(each.name) if each.is_cut else each.name]
            if isinstance(before, np.ndarray) and before.dtype.kind == "f" and np.shape(after) == before.shape:  # type: ignore[arg-type]
                with np.errstate(all="ignore"):
                    change = np.abs(np.asarray(after) - before)
                    # A mask of -1e9 moves by much, and by no more than the relative limit allows anyway.
                    change = change[np.isfinite(change) & (change > 4 * LAST_BITS * np.abs(before))]
                if change.size:
                    yield each.name, float(change.max())


def _unblocks(node: Node) -> bool:
    return node.operator == "ReorderOutput"


def _rule(node: Node, graph: Graph, traits: Trait) -> Rule | None:
    """`traits` are those since the last cut."""
    if Trait.RANDOM in traits:
        return None if node.subgraphs else "random"
    if node.subgraphs or Trait.HALF in traits or node.operator == "DynamicQuantizeLSTM":
        return precision_of(traits) if traits & (COARSE | Trait.BLOCKED) else "tight"
    if Trait.BLOCKED in traits:
        return precision_of(traits)
    if Trait.QUANTIZED not in traits:
        return "tight"
    if node.operator == "MatMulNBits":
        return "blockwise"
    if arithmetic.can_saturate(node, graph):
        return "saturating"
    if node.operator not in arithmetic.ROUNDERS:
        return "quantized"
    return "tied" if node.operator in arithmetic.REQUANTIZERS else "rounded"


def casts_to_integers(graph: Graph) -> Mapping[str, str]:
    """The input of each cast from floats, by its output."""
    return {
        node.outputs[0]: node.inputs[0]
        for node in graph.nodes
        if node.operator == "Cast"
        and graph.element_type(node.inputs[0]) in arithmetic.FLOATS & set(DTYPES)
        and "int" in DTYPES.get(graph.element_type(node.outputs[0]), "")
    }


def overflows(source: Value, result: Value) -> bool:
    """x86 and ARM give different integers then."""
    floats, kind = np.asarray(source, np.float64), np.iinfo(np.asarray(result).dtype)
    return not ((floats > kind.min - 1) & (floats < kind.max + 1)).all()


def is_lively(value: Value) -> bool:
    return any(np.any(x[np.isfinite(x)] if x.dtype.kind == "f" else x) for x in arrays_in(value))


def _has_nan(value: Value) -> bool:
    return any(x.dtype.kind == "f" and np.isnan(x).any() for x in arrays_in(value))
