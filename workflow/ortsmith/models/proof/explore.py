"""Runs an `.ort` file on the stock wheel, and searches for inputs that reach every branch and move every output."""

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np

from ortsmith.base.keys import key_of
from ortsmith.models.cases.runs import Values, Wheel, arrays_in, bytes_in, is_finite
from ortsmith.models.cases.values import Value
from ortsmith.models.cases.variations import Variation
from ortsmith.models.graph.dataflow import PASS_VALUES_ON, SHAPE_READERS
from ortsmith.models.ort.graph import Graph, Node, OpenFile
from ortsmith.models.ort.tapped import BRANCH, write_showing
from ortsmith.models.proof.arithmetic import NONE, Trait, traits_of
from ortsmith.models.proof.nodes import casts_to_integers, is_lively, overflows

BATCH, MOST_TRIED = 16, 160
MOST_GROWTH, SMALL_BYTES = 16, 2**20
SECONDS = 600
_BRANCH = re.compile(rf"{BRANCH}(\d+) ")


@dataclass(frozen=True)
class Run:
    case: Variation
    outputs: Values
    is_news: bool
    """It reached a branch first, or was the first to move an output."""


class Exploration:
    def __init__(self, file: OpenFile, scratch: Path) -> None:
        self._graph = graph = file.graph
        self.traits = traits_of(graph)
        self._casts = casts_to_integers(graph)
        self._path = scratch / "exploring.ort"
        write_showing(file, [*self._casts, *self._casts.values()], self._path)
        self.wheel = Wheel(self._path)
        self.branches = list(graph.branches())
        self.reached: set[int] = set()
        self._livened: set[int] = set()
        """The branches that ran in a case where every output was more than zeros."""
        self._seen: dict[str, dict[object, set[str]]] = defaultdict(lambda: defaultdict(set))
        self.outputs: dict[str, Values | None] = {}
        """Of every case that was tried, by label."""
        self.tried: list[Variation] = []
        self.base: list[Run] = []
        self.variations: list[Run] = []

    def add_base(self, cases: Sequence[Variation], keep_all: bool) -> None:
        for run in self._runs(cases, SECONDS):
            if keep_all or run.is_news:
                self.base.append(run)
        if not keep_all:
            del self.tried[-len(cases) :]
            self.outputs = {case.label: self.outputs[case.label] for case in self.tried}

    def add_usual(self, cases: Sequence[Variation], most: int) -> None:
        """Those that the model refuses do not count."""
        waiting = list(cases)
        while waiting and (room := most - len(self.variations)) > 0:
            self.variations += self._runs(waiting[:room])
            del waiting[:room]

    def search(self, cases: Iterable[Variation], most: int = MOST_TRIED) -> None:
        fresh = itertools.islice((each for each in cases if each.label not in self.outputs), most)
        while self._has_gaps and (batch := list(itertools.islice(fresh, BATCH))):
            found = [run for run in self._runs(batch) if run.is_news]
            self.variations += found
            self.tried[-len(batch) :] = [run.case for run in found]

    @property
    def _has_gaps(self) -> bool:
        return bool(self.still_outputs or any(number not in self._livened for number, *_ in self._wanted))

    @property
    def _wanted(self) -> list[tuple[int, Node, str]]:
        """Exporters guard a Squeeze with a test of the shape. No input may reach its other side, and none need."""
        return [
            (number, node, name)
            for number, (node, name, graph) in enumerate(self.branches)
            if Trait.VALUES in self.traits.get(node.inputs[0], NONE) or not _only_moves_values(graph)
        ]

    @property
    def missed_branches(self) -> list[tuple[Node, str]]:
        return [(node, name) for number, node, name in self._wanted if number not in self.reached]

    @property
    def still_outputs(self) -> list[str]:
        """They depend on the inputs' values, and no two cases gave different finite ones."""
        return [
            name
            for name in self._graph.outputs
            if self.traits.get(name, NONE) & (Trait.VALUES | Trait.RANDOM) == Trait.VALUES
            and not any(len(digests) > 1 for digests in self._seen[name].values())
        ]

    def has_values(self, name: str) -> bool:
        return bool(self._seen[name])

    def _runs(self, cases: Sequence[Variation], base_seconds: float = 0) -> list[Run]:
        inputs = [case.inputs for case in cases]
        answers = self.wheel.attempt(inputs, base_seconds) if base_seconds else self.wheel.attempt(inputs)
        kept = []
        for case, shown in zip(cases, answers, strict=True):
            outputs = self.outputs[case.label] = shown and {name: shown[name] for name in self._graph.outputs}
            self.tried.append(case)
            if shown and outputs and (base_seconds or self._is_usable(shown, outputs)):
                kept.append((case, outputs))
        reached = self._branches_of([case.inputs for case, _ in kept])
        return [
            Run(case, outputs, self._note(outputs, its)) for (case, outputs), its in zip(kept, reached, strict=True)
        ]

    def _is_usable(self, shown: Values, outputs: Values) -> bool:
        """Processors may differ on NaN and on overflow, so a variation must not bring them in."""
        first = self.base[0].outputs if self.base else outputs
        return (
            bytes_in(outputs) <= MOST_GROWTH * bytes_in(first) + SMALL_BYTES
            and (is_finite(outputs) or not is_finite(first))
            and not any(overflows(shown[source], shown[name]) for name, source in self._casts.items())
        )

    def _note(self, outputs: Values, branches: set[int]) -> bool:
        still = self.still_outputs
        before = (len(self.reached), len(self._livened), len(still))
        self.reached |= branches
        if all(map(is_lively, outputs.values())):
            self._livened |= branches
        for name in still:
            for kind, digest in _digests(outputs[name]):
                self._seen[name][kind].add(digest)
        return before != (len(self.reached), len(self._livened), len(self.still_outputs))

    def _branches_of(self, cases: Sequence[Values]) -> list[set[int]]:
        if not (self.branches and cases):
            return [set() for _ in cases]

        def profiled() -> list[set[int]]:
            wheel, found = Wheel(self._path, profile=self._path.with_suffix("")), [set[int]()]
            for inputs in cases:
                wheel.run(inputs)
            for event in json.loads(Path(wheel.session.end_profiling()).read_bytes(), strict=False):
                if event["name"] == "model_run":
                    found.append(set())
                elif named := _BRANCH.match(event["name"]):
                    found[-1].add(int(named[1]))
            return found

        found = self.wheel.within(profiled, SECONDS) or []
        return [*found, *(set() for _ in cases)][: len(cases)]


def _only_moves_values(graph: Graph) -> bool:
    return all(node.operator in PASS_VALUES_ON | SHAPE_READERS for node in graph.nodes)


def _digests(value: Value) -> Iterable[tuple[object, str]]:
    """Of the finite elements, among outputs of one shape, and of their set, among all."""
    if not (arrays := arrays_in(value)):
        return
    flat = np.concatenate([array.ravel() for array in arrays])
    flat = flat[np.isfinite(flat)] + 0 if flat.dtype.kind == "f" else flat
    if flat.size:
        for kind, elements in ((tuple(array.shape for array in arrays), flat), ("set", np.unique(flat[:SMALL_BYTES]))):
            yield (
                kind,
                key_of(str(elements.tolist())) if flat.dtype == object else sha256(elements.tobytes()).hexdigest(),
            )
