"""Writes an `.ort` file that agrees with its graph, and the checks that a runtime must pass on it."""

import itertools
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ortsmith.base import files
from ortsmith.base.errors import OrtsmithError
from ortsmith.config.models import ConvertSettings
from ortsmith.config.optimize import Lossy, Step
from ortsmith.config.targets import Family
from ortsmith.config.tolerance import Tolerance
from ortsmith.models.cases.gate import Gate
from ortsmith.models.cases.runs import HEAVY_BYTES, Wheel
from ortsmith.models.cases.store import Cases
from ortsmith.models.cases.values import read_values, write_values
from ortsmith.models.cases.variations import MANY_ELEMENTS, Variation, Variations
from ortsmith.models.fused.fuse import write_fused
from ortsmith.models.graph.onnx_file import OnnxFile
from ortsmith.models.ort.conversion import needs_of, save_ort
from ortsmith.models.ort.graph import Graph, opened
from ortsmith.models.ort.ort_file import OrtFile
from ortsmith.models.proof.arithmetic import NONE, Trait, precision_of, traits_of
from ortsmith.models.proof.explore import Exploration, Run
from ortsmith.models.proof.nodes import NodeCases
from ortsmith.models.proof.noise import seeded
from ortsmith.models.proof.optimizers import Referee, shaken, steady_outputs
from ortsmith.plan.checks import Checks, ChecksFolder, Coverage

KEPT_SAMPLES = 8
MOST_VARIATIONS, FEW_VARIATIONS = 24, 4
LARGE_BYTES = 2**28
SHOWN_DOUBTS = 3
SECONDS = 3600


@dataclass(frozen=True)
class Prover:
    original: OnnxFile
    cases: Cases
    settings: ConvertSettings
    tolerance: Tolerance | None
    scratch: Path
    fusing: Collection[Family] = ()
    """The families whose files may use ortsmith's kernels."""
    narrowing: Lossy | None = None

    def after(self, steps: Sequence[Step], family: Family) -> Self:
        return replace(self, narrowing=next((step.int16 for step in steps if step.int16 and family == "x86"), None))

    def fused(
        self, file: OnnxFile, family: Family, converted: OrtFile, path: Path, aside: Path
    ) -> tuple[OrtFile, Path]:
        """Rewrites the file at `path` for those kernels. Also gives the file that the wheel can run."""
        if (
            family not in self.fusing
            or file.level == "disable"
            or not write_fused(path, new := path.with_suffix(".new"), self.narrowing)
        ):
            return converted, path
        path.replace(aside)
        return needs_of(new.replace(path)), aside

    def mended(self, file: OnnxFile, family: Family) -> OnnxFile:
        """Without the optimizers that change its results."""
        base = [*itertools.islice(self._base(), self._within_budget(KEPT_SAMPLES))]
        cases = [*base, *Variations(self.original, base[0].inputs).usual()[: self._most(base[0])]]
        with tempfile.TemporaryDirectory(dir=self.scratch) as scratch:
            return Referee(file, self.settings, family, cases, Path(scratch)).mended()

    def prove(
        self, file: OnnxFile, family: Family, write: Callable[[OnnxFile], OrtFile], path: Path, folder: ChecksFolder
    ) -> OrtFile:
        """`write` saves a graph at `path`."""
        try:
            converted = write(file)
        except OrtsmithError:
            if (mended := self.mended(file, family)) is file:
                raise
            return self.prove(mended, family, write, path, folder)
        with tempfile.TemporaryDirectory(dir=self.scratch) as name:
            scratch = Path(name)
            converted, plain = self.fused(file, family, converted, path, scratch / "portable.ort")
            with opened(plain) as reference, nullcontext(reference) if plain == path else opened(path) as shipped:
                exploration = Exploration(reference, scratch)
                self._explore(exploration)
                referee = Referee(file, self.settings, family, exploration.tried, scratch)
                mended, is_random = referee.mended(plain, exploration.outputs), referee.is_random
                del referee
                if mended is file:
                    graph = shipped.graph
                    checks = _checks(exploration, NodeCases(reference, graph, folder, scratch), graph, folder)
                    problems = self._with_same_noise(file, family, checks, scratch) if is_random else ()
                    checks.model_copy(update={"left_out": file.left_out, "problems": problems}).write(folder.record)
                    return converted
        files.remove(folder.folder)
        return self.prove(mended, family, write, path, folder)

    def _base(self) -> Iterator[Variation]:
        return (Variation(f"case {number}", read_values(path)) for number, path in enumerate(self.cases.inputs))

    def _most(self, seed: Variation) -> int:
        elements = sum(getattr(value, "size", 0) for value in seed.inputs.values())
        is_large = self.original.bytes > LARGE_BYTES or elements > 4 * MANY_ELEMENTS
        return self._within_budget(FEW_VARIATIONS if is_large else MOST_VARIATIONS)

    def _within_budget(self, cases: int) -> int:
        """Every case's outputs are held, stored and compared several times."""
        return max(2, min(cases, 4 * HEAVY_BYTES // self.cases.folder.expected(0).stat().st_size))

    def _explore(self, exploration: Exploration) -> None:
        base = self._base()
        first = [*itertools.islice(base, kept := self._within_budget(KEPT_SAMPLES))]
        exploration.add_base(first, keep_all=True)
        while (exploration.missed_branches or exploration.still_outputs) and (more := [*itertools.islice(base, kept)]):
            exploration.add_base(more, keep_all=False)
        variations, seed = Variations(self.original, first[0].inputs), first[0]
        if (row := variations.with_one_row()) and any(exploration.wheel.attempt([row])):
            variations, seed = Variations(self.original, row), Variation("", row)
        exploration.add_usual(variations.usual(), most := self._most(seed))
        exploration.search(variations.further(), 8 * most)

    def _with_same_noise(self, file: OnnxFile, family: Family, checks: Checks, scratch: Path) -> tuple[str, ...]:
        """Holds the random outputs to the tolerance. The expected ones come from the original with the same seed."""
        save_ort(seeded(file, scratch / "twin"), self.settings, family, scratch / "twin.ort")
        wheel = Wheel(scratch / "twin.ort", is_random=True)
        comparison = Gate(self.tolerance, checks.precision, self.cases.folder).comparison()
        for case, path in enumerate(self.cases.inputs):
            (outputs,) = wheel.attempt([read_values(path)], SECONDS)
            comparison.add_stored(self.cases.folder, case, outputs or {})
        return tuple(f"with the same noise on the stock wheel, {problem}" for problem in comparison.problems)


def _checks(exploration: Exploration, nodes: NodeCases, graph: Graph, folder: ChecksFolder) -> Checks:
    traits = traits_of(graph)
    random = tuple(name for name in graph.outputs if Trait.RANDOM in traits.get(name, NONE))
    _store_variations(exploration, random, folder)
    del exploration.wheel  # it holds a copy of the weights
    base, variations = exploration.base, exploration.variations
    runs = [*base[:1], *variations[:3], *base[1:], *variations[3:]]
    needed = [run for number, run in enumerate(runs) if not number or (run.is_news and exploration.branches)]
    nodes.store([run.case for run in needed], [run.case for run in runs if not any(run is each for each in needed)])
    if not nodes.cases:
        nodes.store([run.case for run in sorted(runs, key=_elements)[:2]], ())
    live = [node for node in graph.nodes if any(traits.get(name) for name in node.outputs)]
    inner = [len(branch.nodes) for *_, branch in exploration.branches]
    return Checks(
        precision={name: precision_of(traits.get(name, NONE)) for name in graph.outputs},
        random_outputs=random,
        variations=tuple(run.case.label for run in variations),
        cuts=tuple(nodes.cuts),
        values=nodes.values,
        node_cases=tuple(nodes.cases),
        coverage=Coverage(
            variations=len(variations),
            nodes=len(live) + sum(inner),
            compared_nodes=sum(not nodes.lively.isdisjoint(node.outputs) for node in live)
            + sum(inner[number] for number in exploration.reached),
            branches=len(inner),
            reached_branches=len(exploration.reached),
        ),
        doubts=tuple(_doubts(exploration, nodes)),
    )


def _elements(run: Run) -> int:
    return sum(getattr(value, "size", 0) for value in run.case.inputs.values())


def _store_variations(exploration: Exploration, random: tuple[str, ...], folder: ChecksFolder) -> None:
    runs = exploration.variations
    has_floats = [any(getattr(x, "dtype", "") in ("float32", "float64") for x in r.case.inputs.values()) for r in runs]
    moved = iter(exploration.wheel.attempt([shaken(r.case.inputs) for r in itertools.compress(runs, has_floats)]))
    for number, run in enumerate(runs):
        steady = steady_outputs(run.outputs, next(moved) if has_floats[number] else run.outputs, exploration.traits)
        write_values(folder.inputs(number), run.case.inputs)
        write_values(folder.expected(number), {name: value for name, value in steady.items() if name not in random})


def _doubts(exploration: Exploration, nodes: NodeCases) -> Iterator[str]:
    for name in exploration.still_outputs[:SHOWN_DOUBTS]:
        if exploration.has_values(name):
            yield f"output `{name}` is the same in every case. Give `samples` for which it differs"
        else:
            yield f"output `{name}` is empty or not finite in every case. Give `samples` for which it has values"
    for node, name in exploration.missed_branches[:SHOWN_DOUBTS]:
        yield f"no case reaches the `{name}` of the {node}. Give `samples` that do"
    for node in nodes.unjudged[:1]:
        yield f"the {node} has noise from a subgraph or in float16. Draw it in the main graph, in float32"
    if not nodes.cases:
        yield "no case could be compared node by node in 4 GiB of memory. Give smaller `samples`"
