"""Stores what each node of an `.ort` file gives on the stock wheel, so that a runtime can be judged node by node."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from ortsmith.models.cases.runs import Values, Wheel, arrays_in, bytes_in, nudged
from ortsmith.models.cases.values import DTYPES, ELEMENT_TYPES, Value, write_values
from ortsmith.models.cases.variations import Variation
from ortsmith.models.fused.names import model_value
from ortsmith.models.ort.graph import Graph, Node, OpenFile
from ortsmith.models.ort.tapped import computed, write_cut, write_showing
from ortsmith.models.proof import arithmetic
from ortsmith.models.proof.arithmetic import COARSE, Trait, precision_of, traits_of
from ortsmith.plan.checks import CheckedValue, ChecksFolder, NodeCase, Rule

# float16 is left out: ONNX Runtime computes it in float32 on most processors, and rounds where it sees fit.
CUTTABLE = set(DTYPES) - {ELEMENT_TYPES["float16"]}
LAST_BITS = 2**-22
BUDGET_BYTES = 40 * 2**20
CASE_BYTES = 2**27
"""A phone must hold a case twice: as inputs, and as outputs."""
MOST_CASES = 24
SECONDS = 600


class NodeCases:
    def __init__(self, plain: OpenFile, shipped: Graph, folder: ChecksFolder, scratch: Path) -> None:
        """`plain` is the shipped file before ortsmith's kernels took over nodes, which the wheel can run."""
        self._plain, self._shipped, self._folder, self._scratch = plain, shipped, folder, scratch
        traits, known = traits_of(shipped), {name for node in plain.graph.nodes for name in node.outputs}
        makers = {name: node for node in shipped.nodes for name in node.outputs if name}
        self._sources = {name: (name, ()) if name in known else model_value(name) for name in makers}
        known.update(plain.graph.inputs)
        self._makers = {name: node for name, node in makers.items() if self._sources[name][0] in known}
        self._casts = casts_to_integers(plain.graph)
        self.cases: list[NodeCase] = []
        self.lively: set[str] = set()
        """The values that were finite and not zero in some case."""
        self._cut_at(
            name
            for name in self._makers
            if shipped.element_type(name) in CUTTABLE and (traits[name] or name in shipped.outputs)
        )

    def _cut_at(self, names: Iterable[str]) -> None:
        self.cuts, graph = dict.fromkeys(names), self._shipped
        sources = (self._sources[name][0] for name in self.cuts)
        self._plain_cuts = dict.fromkeys(name for name in sources if name not in graph.inputs)
        local, given = traits_of(graph, self.cuts), {*self.cuts, *graph.inputs}
        checked = {name: node for name, node in self._makers.items() if name in self.cuts or name in graph.outputs}
        self.unjudged = [
            node for name, node in checked.items() if Trait.RANDOM in local[name] and not arithmetic.draws(node, graph)
        ]
        """Nodes with noise that cannot be fed from outside."""
        values = []
        for name, node in checked.items():
            is_alone = not node.subgraphs and all(each in given or not local.get(each) for each in node.reads)
            if rule := _rule(node, graph, local[name], is_alone):
                values.append(CheckedValue(name=name, node=str(node), reads=tuple(node.reads), rule=rule))
        self.values = tuple(values)

    def store(self, needed: Sequence[Variation], others: Sequence[Variation]) -> None:
        """Each of the `needed` that is not too large, and others while the budget lasts."""
        showing, cut = self._scratch / "showing.ort", self._scratch / "cut.ort"
        write_showing(self._plain, [*self._plain_cuts], showing)
        write_cut(self._plain, self._plain_cuts, cut)
        shows, takes = Wheel(showing), Wheel(cut)

        def store_all() -> tuple[list[NodeCase], set[str], list[str]]:
            spent = last = 0
            for number, case in enumerate([*needed, *others]):
                if number >= len(needed) and (spent + last > BUDGET_BYTES or len(self.cases) >= MOST_CASES):
                    break
                plain = shows.or_none(case.inputs)
                shown = self._as_stored(case.inputs | plain) if plain else {}
                if not number and len(kept := self._fitting(shown)) < len(self.cuts):
                    return [], set(), kept
                if plain and (not number or bytes_in(shown) <= CASE_BYTES):
                    self._store(case, plain, shown, takes)
                    spent += (last := bytes_in(shown))
            return self.cases, self.lively, [*self.cuts]

        self.cases, self.lively, kept = shows.within(store_all, SECONDS) or ([], set(), [*self.cuts])
        if len(kept) < len(self.cuts):
            del shows, takes
            self._cut_at(kept)
            self.store(needed, others)

    def _as_stored(self, plain: Values) -> Values:
        """The cuts and the outputs, with their axes in the order of the shipped file."""
        sources = {name: self._sources.get(name, (name, ())) for name in (*self.cuts, *self._shipped.outputs)}
        return {
            name: np.asarray(plain[its]).transpose(order) if order else plain[its]
            for name, (its, order) in sources.items()
        }

    def _fitting(self, shown: Values) -> list[str]:
        """The cuts without the largest, whose nodes are then judged together with the next."""
        sizes = {
            name: bytes_in({name: shown[name]})
            for name in self.cuts
            if name in shown and name not in self._shipped.outputs
            if not arithmetic.draws(self._makers[name], self._shipped)
        }
        ordered = sorted(sizes, key=sizes.__getitem__)
        totals = itertools.accumulate(sizes[name] for name in ordered)
        dropped = {name for name, total in zip(ordered, totals, strict=True) if total > CASE_BYTES}
        return [name for name in self.cuts if name not in dropped]

    def _store(self, case: Variation, plain: Values, shown: Values, takes: Wheel) -> None:
        inputs = case.inputs | {name: shown[name] for name in self.cuts}
        fed = case.inputs | {name: plain[name] for name in self._plain_cuts}
        if not (moved := takes.or_none(nudged(fed, LAST_BITS)) or takes.or_none(fed)):
            return
        noise = dict(self._noise(plain, moved))
        undefined = [name for name, source in self._casts.items() if source in fed and name in shown]
        undefined = [name for name in undefined if overflows(fed[self._casts[name]], shown[name])]
        with_nan = {name for name, value in inputs.items() if _has_nan(value)}
        undefined += [each.name for each in self.values if with_nan.intersection(each.reads)]
        write_values(self._folder.node_inputs(len(self.cases)), inputs)
        write_values(self._folder.node_expected(len(self.cases)), {n: v for n, v in shown.items() if n not in inputs})
        self.lively |= {name for name, value in shown.items() if is_lively(value)} - set(undefined)
        self.cases.append(NodeCase(label=case.label, noise=noise, undefined=tuple(undefined)))

    def _noise(self, plain: Values, moved: Values) -> Iterator[tuple[str, float]]:
        for each in self.values:
            name = self._sources[each.name][0]
            before, after = plain.get(name), moved.get(computed(name), moved.get(name))
            if isinstance(before, np.ndarray) and before.dtype.kind == "f" and np.shape(after) == before.shape:  # type: ignore[arg-type]
                with np.errstate(all="ignore"):
                    change = np.abs(np.asarray(after) - before)
                    # A mask of -1e9 moves by much, and by no more than the relative limit allows anyway.
                    change = change[np.isfinite(change) & (change > 4 * LAST_BITS * np.abs(before))]
                if change.size:
                    yield each.name, float(change.max())


def _rule(node: Node, graph: Graph, traits: Trait, is_alone: bool) -> Rule | None:
    """`traits` are those since the last cut. A node `is_alone` if nothing else computes between the cuts around it."""
    if Trait.RANDOM in traits:
        return "random" if arithmetic.draws(node, graph) else None
    if not traits & COARSE:
        # Winograd's errors are in proportion to a tile's largest input.
        return "tight" if is_alone and node.operator != "WinogradConv" else "float32"
    if Trait.ERRATIC in traits:
        return None
    if not is_alone or Trait.HALF in traits or node.operator == "DynamicQuantizeLSTM":
        return precision_of(traits)
    if node.operator == "MatMulNBits":
        return "blockwise"
    if arithmetic.can_saturate(node, graph):
        return "saturating"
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
