"""The candidates for one model: which are worth trying, and their `.ort` files."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import key_of
from ortsmith.config.models import Tolerance
from ortsmith.config.optimize import Step
from ortsmith.config.targets import Target
from ortsmith.models.cases.compare import Comparison
from ortsmith.models.cases.limits import Limits
from ortsmith.models.cases.values import read_values
from ortsmith.models.graph.dataflow import Dataflow
from ortsmith.models.graph.sessions import open_session, reason
from ortsmith.models.origin.fetch import model_file
from ortsmith.models.ort.ort_file import OrtFile
from ortsmith.models.prepared import FEW_SAMPLES, Cases, prepare_model
from ortsmith.models.transformed import write_transformed
from ortsmith.models.transforms.graphs import NoEffect, StepError
from ortsmith.models.transforms.registry import TRANSFORMS
from ortsmith.models.transforms.step_runner import StepRunner
from ortsmith.pipeline.tuning.sensitivity import fewest, most_sensitive_first
from ortsmith.plan.conversion import ConversionFolder, Precision
from ortsmith.plan.plan import Plan, PlannedModel

Steps = tuple[Step, ...]

USABLE = 0.9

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


class Candidates:
    def __init__(self, model: PlannedModel, plan: Plan, scratch: Path) -> None:
        assert model.settings.auto
        self.model, self.plan, self.objective = model, plan, model.settings.auto.objective
        self._scratch = scratch
        scratch.mkdir(parents=True)
        self.prepared = prepare_model(model_file(model, plan), model, plan, ConversionFolder(scratch), scratch)
        self._step_runner = StepRunner(self.prepared.file, scratch, self.prepared.calibration.inputs)
        self._entries: dict[str, CandidateFile] = {}
        self._rehearsed: dict[tuple[Path, Path], str | None] = {}

    @property
    def notes(self) -> list[str]:
        if not self.model.settings.allows_loss:
            return ["only lossless steps were tried, since lossy ones need `samples` and a `tolerance`"]
        return [] if self.prepared.set_apart.count else [FEW_SAMPLES]

    def comparison(self, steps: Steps) -> Comparison:
        tolerance = self.model.settings.tolerance
        if tolerance and any(step.is_lossy for step in steps):
            tolerance = _with_reserve(tolerance)
        return Comparison(Limits.of(tolerance, self._precision), self._random_outputs)

    def entries(self, target: Target) -> list[CandidateFile]:
        """The first has no transform."""
        entries = []
        for entry in self._before_layout(target):
            entries.append(entry)
            for step in self._steps("layout", target):
                if entry.ort and not entry.problem and TRANSFORMS[step.name].can_follow(entry.steps, entry.ort):
                    entries.append(self.entry((*entry.steps, step), target))
        return [entry for entry in entries if entry.has_effect]

    def entry(self, steps: Steps, target: Target) -> CandidateFile:
        key = key_of(steps, target.family)
        if key not in self._entries:
            path = self._scratch / f"{key}.ort"
            try:
                entry = CandidateFile(steps, path, write_transformed(self._step_runner, steps, target, self.plan, path))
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

    def _before_layout(self, target: Target) -> Iterator[CandidateFile]:
        yield (base := self.entry((), target))
        rewrites = self._steps("rewrite", target)
        for step in rewrites:
            yield (rewritten := self.entry((*base.steps, step), target))
            base = rewritten if rewritten.ort else base
        bases = [base]
        for step in self._steps("fusion", target):
            fused = self.entry((step,), target)
            if fused.ort and (both := self.entry((step, *rewrites), target)).ort:
                fused = both
            yield fused
            bases += [fused] if fused.ort else []
        for step in self._steps("lossy", target) if self.model.settings.allows_loss else ():
            for each in bases if TRANSFORMS[step.name].takes_fusions else bases[:1]:
                yield from self._whole_then_mixed(each.steps, step, target)

    def _steps(self, phase: str, target: Target) -> list[Step]:
        transforms = (each for each in TRANSFORMS.values() if each.phase == phase and each.applies_to(target))
        options = {each.name: each.candidate(self.objective, self.prepared.file) for each in transforms}
        return [Step(**{name: its}) for name, its in options.items() if its is not None]

    def _whole_then_mixed(self, base: Steps, step: Step, target: Target) -> Iterator[CandidateFile]:
        """If the whole model is out of tolerance, its most sensitive nodes stay in float."""
        entry = self.entry((*base, step), target)
        yield self._with_calibration_verdict(entry)
        if not entry.ort or not TRANSFORMS[step.name].ranks_nodes or self._is_promising(entry):
            return
        ranked = self._ranking(entry.steps, target)

        def keeping(count: int) -> CandidateFile:
            return self.entry((*base, step.keeping_float(ranked[:count])), target)

        if len(ranked) > 1:
            count = fewest(len(ranked) - 1, lambda count: self._is_promising(keeping(count)))
            yield self._with_calibration_verdict(keeping(count))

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

    def _with_calibration_verdict(self, entry: CandidateFile) -> CandidateFile:
        problem = entry.ort and self._rehearse(entry, self.prepared.set_apart)
        return replace(entry, problem=f"on the calibration samples, {problem}") if problem else entry

    def _rehearse(self, entry: CandidateFile, cases: Cases) -> str | None:
        """The wheel's verdict. It can rule a candidate out, but only the target's own runtime can pass one."""
        key = (entry.path, cases.folder.folder)
        if key not in self._rehearsed and cases.count:
            comparison = self.comparison(entry.steps)
            try:
                session = open_session(entry.path, entries={"session.load_model_format": "ORT"})
                names = [output.name for output in session.get_outputs()]
                for case, path in enumerate(cases.inputs):
                    outputs = dict(zip(names, session.run(None, read_values(path)), strict=True))
                    comparison.add_stored(cases.folder, case, outputs)
                problems: Sequence[str] = comparison.problems
            except Exception as error:  # the wheel's exceptions have no closer common base
                problems = [f"it fails: {reason(error)}"]
            self._rehearsed[key] = next(iter(problems), None)
        return self._rehearsed.get(key)

    @cached_property
    def _precision(self) -> Precision:
        stock = self.entry((), next(iter(self.plan.targets.values())).target).ort
        assert stock
        return self.prepared.precision([stock])

    @cached_property
    def _random_outputs(self) -> tuple[str, ...]:
        return Dataflow(self.prepared.file.model).random_outputs()


def _with_reserve(tolerance: Tolerance) -> Tolerance:
    """Another processor rounds a little differently, and a recorded choice must pass there too."""
    errors = {name: limit * USABLE for name in ("rtol", "atol") if (limit := getattr(tolerance, name))}
    cosine = {"min_cosine": 1 - (1 - tolerance.min_cosine) * USABLE} if tolerance.min_cosine else {}
    return tolerance.model_copy(update=errors | cosine)
