"""The candidates for one model: which are worth trying, and their `.ort` files."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ortsmith.config.models import Tolerance
from ortsmith.config.optimize import Int4, Int8, Lossy, Objective, StaticInt8, Step
from ortsmith.errors import OrtsmithError
from ortsmith.folders import Conversion
from ortsmith.keys import key_of
from ortsmith.models.dataflow import Dataflow
from ortsmith.models.fetch import model_file
from ortsmith.models.sessions import open_session, reason
from ortsmith.models.subject import FEW_SAMPLES, Cases, read_subject
from ortsmith.operators.ort_file import OrtFile
from ortsmith.outcomes import Precision
from ortsmith.plan import Plan, PlannedModel
from ortsmith.targets import Target
from ortsmith.transforms import layout
from ortsmith.transforms.editions import write_edition
from ortsmith.transforms.fusion import may_be_transformer
from ortsmith.transforms.graphs import NoEffect, StepError
from ortsmith.transforms.workshop import Workshop
from ortsmith.tuning.sensitivity import fewest, most_sensitive_first
from ortsmith.verify.compare import Comparison
from ortsmith.verify.limits import Limits
from ortsmith.verify.values import read_values

Steps = tuple[Step, ...]

# ConvInteger is slower than a float Conv, and the steps that only store weights smaller add work to every run.
FAST = (
    Step(dynamic_int8=Int8(operators=("MatMul", "Gemm", "Attention", "LSTM", "Gather"))),
    Step(static_int8=StaticInt8()),
    Step(weights_int4=Int4()),
)
SMALL = (*FAST, Step(weights_int8=Lossy()), Step(fp16=Lossy()))
LOSSY_STEPS: dict[Objective, Steps] = {"latency": FAST, "size": SMALL}
USABLE = 0.9

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    """A candidate before it is measured."""

    steps: Steps
    path: Path
    ort: OrtFile | None
    """None if it could not be made."""
    problem: str | None = None
    has_effect: bool = True


class Contest:
    def __init__(self, model: PlannedModel, plan: Plan, scratch: Path) -> None:
        assert model.settings.auto
        self.model, self.plan, self.objective = model, plan, model.settings.auto.objective
        self._scratch = scratch
        scratch.mkdir(parents=True)
        self.subject = read_subject(model_file(model, plan), model, plan, Conversion(scratch), scratch)
        self._workshop = Workshop(self.subject.file, scratch, self.subject.calibration.inputs)
        self._entries: dict[str, Entry] = {}
        self._rehearsed: dict[tuple[Path, Path], str | None] = {}

    @property
    def notes(self) -> list[str]:
        if not self.model.settings.allows_loss:
            return ["only lossless steps were tried, since lossy ones need `samples` and a `tolerance`"]
        return [] if self.subject.set_apart.count else [FEW_SAMPLES]

    def comparison(self, steps: Steps) -> Comparison:
        tolerance = self.model.settings.tolerance
        if tolerance and any(step.is_lossy for step in steps):
            tolerance = _with_reserve(tolerance)
        return Comparison(Limits.of(tolerance, self._precision), self._random_outputs)

    def entries(self, target: Target) -> list[Entry]:
        """The first has no transform."""
        entries = []
        for entry in self._unblocked(target):
            entries.append(entry)
            if self.objective == "latency" and layout.takes_blocks(target) and _is_worth_blocking(entry):
                entries.append(self.entry((*entry.steps, Step(nchwc=True)), target))
        return [entry for entry in entries if entry.has_effect]

    def entry(self, steps: Steps, target: Target) -> Entry:
        key = key_of(steps, target.family)
        if key not in self._entries:
            path = self._scratch / f"{key}.ort"
            try:
                entry = Entry(steps, path, write_edition(self._workshop, steps, target, self.plan, path))
            except (StepError, OrtsmithError) as error:
                if not steps:
                    raise
                log.debug("%s: %s", self.model.name, error, exc_info=True)
                problem = str(error).removeprefix(f"{self.model.where}: ").removesuffix(" Remove the step.")
                entry = Entry(steps, path, None, problem.splitlines()[0].rstrip(".:"), not isinstance(error, NoEffect))
            self._entries[key] = entry
        return self._entries[key]

    def _unblocked(self, target: Target) -> Iterator[Entry]:
        stock, simplified = self.entry((), target), self.entry((Step(simplify=True),), target)
        yield from (stock, simplified)
        bases = [simplified if simplified.ort else stock]
        if may_be_transformer(self.subject.file.model):
            fused = self.entry((Step(fuse_transformer=True),), target)
            if fused.ort and (both := self.entry((*fused.steps, *simplified.steps), target)).ort:
                fused = both
            yield fused
            bases += [fused] if fused.ort else []
        if self.model.settings.allows_loss:
            for step in LOSSY_STEPS[self.objective]:
                # Only dynamic quantization has a kernel for fused attention.
                for base in bases if step.dynamic_int8 else bases[:1]:
                    yield from self._whole_then_mixed(base.steps, step, target)

    def _whole_then_mixed(self, base: Steps, step: Step, target: Target) -> Iterator[Entry]:
        """If the whole model is out of tolerance, its most sensitive nodes stay in float."""
        entry = self.entry((*base, step), target)
        yield self._with_calibration_verdict(entry)
        if not entry.ort or not (step.dynamic_int8 or step.static_int8) or self._is_promising(entry):
            return
        ranked = self._ranking(entry.steps, target)

        def keeping(count: int) -> Entry:
            return self.entry((*base, step.keeping_float(ranked[:count])), target)

        if len(ranked) > 1:
            count = fewest(len(ranked) - 1, lambda count: self._is_promising(keeping(count)))
            yield self._with_calibration_verdict(keeping(count))

    def _ranking(self, steps: Steps, target: Target) -> list[str]:
        step, model = self._workshop.resolved(steps, target.family)[-1], self._workshop.prepared(steps, target.family)
        try:
            return most_sensitive_first(model, step, self.subject.calibration.inputs, self._scratch)
        except Exception as error:  # the wheel's exceptions have no closer common base
            log.warning("%s: cannot rank its nodes for `%s`: %s.", self.model.where, step.name, reason(error))
            return []

    def _is_promising(self, entry: Entry) -> bool:
        cases = (self.subject.set_apart, self.subject.judging)
        return entry.ort is not None and not any(self._rehearse(entry, each) for each in cases)

    def _with_calibration_verdict(self, entry: Entry) -> Entry:
        problem = entry.ort and self._rehearse(entry, self.subject.set_apart)
        return replace(entry, problem=f"on the calibration samples, {problem}") if problem else entry

    def _rehearse(self, entry: Entry, cases: Cases) -> str | None:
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
        return self.subject.precision([stock])

    @cached_property
    def _random_outputs(self) -> tuple[str, ...]:
        return Dataflow(self.subject.file.model).random_outputs()


def _with_reserve(tolerance: Tolerance) -> Tolerance:
    """Another processor rounds a little differently, and a recorded choice must pass there too."""
    errors = {name: limit * USABLE for name in ("rtol", "atol") if (limit := getattr(tolerance, name))}
    cosine = {"min_cosine": 1 - (1 - tolerance.min_cosine) * USABLE} if tolerance.min_cosine else {}
    return tolerance.model_copy(update=errors | cosine)


def _is_worth_blocking(entry: Entry) -> bool:
    if not entry.ort or entry.problem or any(step.weights_int4 for step in entry.steps):
        return False
    return any(name in ("Conv", "FusedConv") for _, name in entry.ort.required.names)
