"""The candidates for one model: which are worth trying, and their `.ort` files."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from ortsmith.base import files
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.isolation import isolated
from ortsmith.base.keys import key_of
from ortsmith.config.optimize import Step
from ortsmith.config.targets import Family, Target
from ortsmith.config.tolerance import OutputTolerance, Tolerance
from ortsmith.models.cases.compare import Comparison
from ortsmith.models.cases.gate import IMPLIED_TOP1, Gate
from ortsmith.models.cases.rollouts import repeat_rollouts
from ortsmith.models.cases.runs import Wheel
from ortsmith.models.cases.store import Cases
from ortsmith.models.cases.values import read_values
from ortsmith.models.graph.sessions import reason
from ortsmith.models.origin.fetch import model_file
from ortsmith.models.ort.graph import opened
from ortsmith.models.ort.ort_file import OrtFile
from ortsmith.models.prepared import FEW_SAMPLES, prepare_model
from ortsmith.models.proof.arithmetic import NONE, Trait, precision_of, traits_of
from ortsmith.models.proof.noise import seeded
from ortsmith.models.transformed import check_narrowed, write_transformed
from ortsmith.models.transforms.graphs import NoEffect, StepError
from ortsmith.models.transforms.int8 import is_convolutional
from ortsmith.models.transforms.registry import TRANSFORMS
from ortsmith.models.transforms.step_runner import StepRunner
from ortsmith.pipeline.tuning.sensitivity import fewest, most_sensitive_first
from ortsmith.plan.conversion import ConversionFolder
from ortsmith.plan.plan import Plan, PlannedModel

Steps = tuple[Step, ...]

USABLE = 0.9
BALANCE = Step(balance=True)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CandidateFile:
    """A candidate before it is measured."""

    steps: Steps
    path: Path
    ort: OrtFile | None
    """None if it could not be made."""
    problem: str | None = None
    has_effect: bool = True
    portable: Path | None = None
    """The same graph, for the stock wheel."""


class Candidates:
    def __init__(self, model: PlannedModel, plan: Plan, scratch: Path) -> None:
        assert model.settings.auto
        self.model, self.plan, self.objective = model, plan, model.settings.auto.objective
        self._scratch = scratch
        scratch.mkdir(parents=True)
        self.prepared = prepare_model(model_file(model, plan), model, plan, ConversionFolder(scratch), scratch)
        # With a seed, the stock wheel can hold a random output to the tolerance.
        file = seeded(self.prepared.file, scratch / "candidates")
        self._is_random = file is not self.prepared.file
        self._step_runner = StepRunner(file, scratch, self.prepared.calibration.inputs)
        self._entries: dict[str, CandidateFile] = {}
        self._written: dict[tuple[Path, Family], tuple[OrtFile, Path]] = {}
        """The portable file of each graph, which serves too for a step that leaves the graph as it is."""
        self._rehearsed: dict[tuple[Path, Path], str | None] = {}

    @property
    def notes(self) -> list[str]:
        if not self.model.settings.allows_loss:
            return ["only lossless steps were tried, since lossy ones need `samples` and a `tolerance`"]
        gate = self._gate(self.model.settings.tolerance, is_lossy=True)
        implied = [
            f"output `{name}` looks like class or token scores, so it was also held to a top-1 agreement of "
            f"{IMPLIED_TOP1:g}. `min_top1_agreement` sets another"
            for name in gate.precision
            if gate.has_only_cosine(name)
        ]
        return [*([] if self.prepared.set_apart.count else [FEW_SAMPLES]), *implied]

    def comparison(self, steps: Steps, same_noise: bool = False) -> Comparison:
        tolerance, is_lossy = self.model.settings.tolerance, any(step.is_lossy for step in steps)
        random = [] if same_noise else [name for name, its in self._traits.items() if Trait.RANDOM in its]
        return self._gate(_with_reserve(tolerance) if tolerance and is_lossy else tolerance, is_lossy).comparison(
            random
        )

    def _gate(self, tolerance: Tolerance | None, is_lossy: bool) -> Gate:
        outputs = (each.name for each in self.prepared.file.model.graph.output)
        precision = {name: precision_of(self._traits.get(name, NONE)) for name in outputs}
        return Gate(tolerance, precision, self.prepared.judging.folder, implies_top1=is_lossy)

    def entries(self, target: Target) -> list[CandidateFile]:
        """The first has no transform."""
        return [entry for entry in self._tried(target) if entry.has_effect]

    def entry(self, steps: Steps, target: Target) -> CandidateFile:
        key = key_of(steps, target.family)
        if key not in self._entries:
            path = self._scratch / f"{key}.ort"
            try:
                graph = self._step_runner.graph(steps, target.family)
                if written := self._written.get((graph.path, target.family)):
                    files.link_or_copy(written[1], path)
                ort = written[0] if written else write_transformed(graph, steps, target, self.plan, path)
                prover = self.prepared.prover.after(steps, target.family)
                fused, plain = prover.fused(graph, target.family, ort, path, path.with_stem(f"{key}-plain"))
                self._written[graph.path, target.family] = ort, plain
                if any(step.int16 for step in steps):
                    check_narrowed(fused)
                entry = CandidateFile(steps, path, fused, portable=plain)
            except (StepError, OrtsmithError) as error:
                if not steps:
                    raise
                log.debug("%s: %s", self.model.name, error, exc_info=True)
                problem = str(error).removeprefix(f"{self.model.where}: ").removesuffix(" Remove the step.")
                entry = CandidateFile(
                    steps, path, None, problem.splitlines()[0].rstrip(".:"), not isinstance(error, NoEffect)
                )
            self._entries[key] = entry
        return self._entries[key]

    def _tried(self, target: Target) -> Iterator[CandidateFile]:
        yield (base := self.entry((), target))
        rewrites = self._steps("rewrite")
        for step in rewrites:
            yield (rewritten := self.entry((*base.steps, step), target))
            base = rewritten if rewritten.ort else base
        bases = [base]
        for step in self._steps("fusion"):
            fused = self.entry((step,), target)
            if fused.ort and (both := self.entry((step, *rewrites), target)).ort:
                fused = both
            yield fused
            bases += [fused] if fused.ort else []
        for step in self._steps("lossy") if self.model.settings.allows_loss else ():
            for each in bases if TRANSFORMS[step.name].takes_fusions else bases[:1]:
                yield self.entry((*each.steps, step), target)

    def _steps(self, phase: str) -> list[Step]:
        transforms = (each for each in TRANSFORMS.values() if each.phase == phase)
        options = {each.name: each.candidate(self.objective, self.prepared.file) for each in transforms}
        return [Step(**{name: its}) for name, its in options.items() if its is not None]

    def refinements(self, entry: CandidateFile, target: Target) -> Iterator[CandidateFile]:
        """Of one that is out of tolerance. It is balanced, and next its most sensitive nodes stay in float."""
        base, step = entry.steps[:-1], entry.steps[-1]
        if step.static_int8 and self._dynamic_suffices(target):
            return
        if (balanced := self.entry((*base, BALANCE, step), target)).ort:
            yield self._with_objection(balanced)
            if self._is_promising(balanced):
                return
            base, entry = (*base, BALANCE), balanced
        ranked = self._ranking(entry.steps, target)

        def keeping(count: int) -> CandidateFile:
            return self.entry((*base, step.keeping_float(ranked[:count])), target)

        if len(ranked) > 1:
            count = fewest(len(ranked) - 1, lambda count: self._is_promising(keeping(count)))
            yield self._with_objection(keeping(count))

    def _dynamic_suffices(self, target: Target) -> bool:
        if is_convolutional(self.prepared.file):
            return False
        dynamic = (each for each in self._entries.values() if each.steps and each.steps[-1].dynamic_int8)
        return any(each is self.entry(each.steps, target) and self._is_promising(each) for each in list(dynamic))

    def _ranking(self, steps: Steps, target: Target) -> list[str]:
        step, model = (
            self._step_runner.resolved(steps, target.family)[-1],
            self._step_runner.prepared(steps, target.family),
        )
        try:
            return most_sensitive_first(model, step, self.prepared.calibration.inputs, self._scratch)
        except Exception as error:  # the wheel's exceptions have no closer common base
            log.warning("%s: cannot rank its nodes for `%s`: %s.", self.model.where, step.name, reason(error))
            return []

    def _is_promising(self, entry: CandidateFile) -> bool:
        cases = (self.prepared.set_apart, self.prepared.judging)
        return entry.ort is not None and not any(self._rehearse(entry, each) for each in cases)

    def objection(self, entry: CandidateFile) -> str | None:
        """What the wheel finds wrong with it, where a device cannot tell."""
        if entry.ort and self._is_random and (problem := self._rehearse(entry, self.prepared.judging)):
            return f"with the same noise, {problem}"
        problem = self._rehearse(entry, self.prepared.set_apart) if entry.ort else None
        return problem and f"on the calibration samples, {problem}"

    def _with_objection(self, entry: CandidateFile) -> CandidateFile:
        return replace(entry, problem=self.objection(entry) or entry.problem)

    def _rehearse(self, entry: CandidateFile, cases: Cases) -> str | None:
        """The wheel's verdict. It can rule a candidate out, but only the target's own runtime can pass one."""
        key = (entry.path, cases.folder.folder)
        if key not in self._rehearsed and cases.count:
            comparison = self.comparison(entry.steps, same_noise=True)
            try:
                wheel = Wheel(entry.portable or entry.path)
                for case, path in enumerate(cases.inputs):
                    run = partial(wheel.run, read_values(path))
                    comparison.add_stored(cases.folder, case, isolated(run) if self._is_random else run())
                    if comparison.is_lost:
                        break
                # Each case of a random model starts from the same noise, and a later step does not.
                if not (self._is_random or comparison.is_lost):
                    repeat_rollouts(cases.folder, comparison, lambda inputs: [*map(wheel.run, inputs)])
                problems: Sequence[str] = comparison.problems
            except Exception as error:  # the wheel's exceptions have no closer common base
                problems = [f"it fails: {reason(error)}"]
            self._rehearsed[key] = next(iter(problems), None)
        return self._rehearsed.get(key)

    @cached_property
    def _traits(self) -> dict[str, Trait]:
        """Of the model with no transform."""
        with opened(self.entry((), next(iter(self.plan.targets.values())).target).path) as file:
            return traits_of(file.graph)


def _with_reserve[T: OutputTolerance](tolerance: T) -> T:
    """Another processor rounds a little differently, and a recorded choice must pass there too."""
    errors = ("rtol", "atol", "max_kl_divergence")
    changes: dict[str, object] = {name: limit * USABLE for name in errors if (limit := getattr(tolerance, name))}
    if tolerance.min_cosine:
        changes["min_cosine"] = 1 - (1 - tolerance.min_cosine) * USABLE
    if isinstance(tolerance, Tolerance):
        changes["outputs"] = {name: x if x == "any" else _with_reserve(x) for name, x in tolerance.outputs.items()}
    return tolerance.model_copy(update=changes)
