"""One model's candidates for one target, and what is known of them.

Timing a candidate takes a few runs, judging it takes one for each sample, and making it more accurate takes hundreds.
So all are timed first, and only one that would win gets the slower work.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from ortsmith.base.errors import OrtsmithError
from ortsmith.config.targets import Target, host_target
from ortsmith.evaluation.bench.readiness import wait_until_ready
from ortsmith.evaluation.devices.local import LocalDevice
from ortsmith.evaluation.report.sizes import bytes_beyond, operator_name
from ortsmith.evaluation.runner.options import options_for
from ortsmith.evaluation.runner.runner import Runner
from ortsmith.models.transforms.registry import TRANSFORMS
from ortsmith.pipeline.requirements import Need, requirement_for
from ortsmith.pipeline.tuning.candidates import CandidateFile, Candidates
from ortsmith.pipeline.tuning.ranking import best_of, with_reason
from ortsmith.pipeline.tuning.trials import Stopwatch, judged
from ortsmith.plan.choices import Candidate, Choice, choice_key, devices_key
from ortsmith.plan.operators.required import RequiredOperators
from ortsmith.plan.requirement import Features
from ortsmith.plan.runtime import Sizes
from ortsmith.plan.scenarios import Scenarios, describe_inputs

# Within these, the losers are judged too, for the report.
LIGHT_MS, LIGHT_BYTES = 500, 2**25


@dataclass(frozen=True)
class Runners:
    """Where a target's candidates run."""

    own: Runner | None
    """The target's runtime, on a device or an emulator."""
    host: Runner | None
    """Stands in where the target has no real device."""
    sizes: Sizes
    others: RequiredOperators
    """What the runtime holds for the models without `auto`."""


class Contest:
    def __init__(self, candidates: Candidates, target: Target) -> None:
        self.candidates, self._target = candidates, target
        self._entries = [*map(self._buildable, candidates.entries(target))]
        self._scored: list[Candidate] = []
        self._times: dict[int, float] = {}
        self._judged: set[int] = set()
        self._refined: set[int] = set()
        self._first_count = len(self._entries)

    def needs(self, on_host: bool = False) -> list[Need]:
        return _needs(self._twins() if on_host else self._entries)

    def choose(self, runners: Runners) -> Choice | None:
        """None if a candidate is worth `refine` first."""
        candidates, plan, timer = self.candidates, self.candidates.plan, runners.host or runners.own
        assert timer
        is_local, hardware = isinstance(timer.device, LocalDevice), timer.device.hardware()
        if not is_local:
            wait_until_ready(timer.device, plan.config.benchmark)
        options = options_for(plan.config.benchmark, hardware.cores, Features(), 0)[0]
        headline = Scenarios.of(conversion := candidates.prepared.judging.folder)[0]
        timed = self._twins() if runners.host else self._entries
        orts = {index: entry.path for index, entry in enumerate(timed) if entry.ort}
        stopwatch = Stopwatch(orts, headline.files(conversion)[0], timer, options, self._times)

        new = range(len(self._scored), len(self._entries))
        self._scored += [_described(self._entries[index], self._entries[0], runners) for index in new]
        stopwatch.time_roughly(new)
        self._note_times()
        for index in orts if self._is_light and not (runners.own and runners.host) else ():
            self._judge(index, runners)
        if not self._winner(runners):
            return None
        stopwatch.time_closely([index for index, each in enumerate(self._scored) if not each.rejected])
        self._note_times()
        if not (winner := self._winner(runners)):
            return None
        return Choice(
            steps=winner.steps,
            key=choice_key(candidates.model, plan),
            devices=devices_key(plan) if is_local else None,
            objective=candidates.objective,
            timed_on=f"{timer.device.name} ({hardware}) with {options}",
            timed_inputs=describe_inputs(headline.inputs, headline.guessed),
            host_timings=runners.host is not None,
            judged_on=runners.own.device.name if runners.own else "the host's own runtime",
            notes=tuple(candidates.notes),
            candidates=tuple(with_reason(each, winner, candidates.objective) for each in self._scored),
        )

    def refine(self) -> None:
        """Adds more accurate forms of the candidate that would win if it passed."""
        if (index := self._hopeful()) is not None:
            self._refined.add(index)
            self._entries += map(self._buildable, self.candidates.refinements(self._entries[index], self._target))

    def _hopeful(self) -> int | None:
        objective = self.candidates.objective
        # A step that passes after one refinement gains little by another, from a slower start.
        settled = {each.steps[-1].name for each in self._scored[self._first_count :] if not each.rejected}
        hopeful = {
            index: each.model_copy(update={"rejected": None})
            for index, each in enumerate(self._scored[: self._first_count])
            if each.rejected and each.steps and index in self._judged - self._refined
            if TRANSFORMS[each.steps[-1].name].ranks_nodes and each.steps[-1].name not in settled
        }
        best = best_of([*self._scored, *hopeful.values()], objective)
        return next((index for index, each in hopeful.items() if each is best), None)

    @property
    def _is_light(self) -> bool:
        prepared = self.candidates.prepared
        ms = (self._scored[0].latency_ms or 0) * prepared.judging.count
        return ms <= LIGHT_MS and prepared.original_bytes <= LIGHT_BYTES

    def _twins(self) -> list[CandidateFile]:
        """The same steps, converted for this machine."""
        return [self.candidates.entry(entry.steps, host_target()) if entry.ort else entry for entry in self._entries]

    def _note_times(self) -> None:
        for index, each in enumerate(self._scored):
            time = round(self._times[index] / 1e6, 6) if index in self._times else None
            rejected = each.rejected or (None if index in self._times else "it could not be timed")
            self._scored[index] = each.model_copy(update={"latency_ms": time, "rejected": rejected})

    def _winner(self, runners: Runners) -> Candidate | None:
        """Judges until the best that remains has passed, or one that failed is worth refining."""
        while self._hopeful() is None:
            if (best := best_of(self._scored, self.candidates.objective)) is None:
                self._judge(0, runners)  # one that could not be timed says why
                raise OrtsmithError(
                    f"{self.candidates.model.where}: no candidate passes, not even the model with no transform: "
                    f"{self._scored[0].rejected}.\nIf that is acceptable, change the model's `tolerance`."
                )
            if (index := self._scored.index(best)) in self._judged:
                return best
            self._judge(index, runners)
        return None

    def _judge(self, index: int, runners: Runners) -> None:
        if index in self._judged:
            return
        self._judged.add(index)
        runner, entry = runners.own or runners.host, (self._entries if runners.own else self._twins())[index]
        assert runner
        # An emulator is slower than the wheel, which may spare it the work.
        is_emulated = runners.own and runners.host
        objection = self.candidates.objection(entry) if is_emulated else None
        scored = self._scored[index] if objection else judged(self._scored[index], entry.path, self.candidates, runner)
        rejected = scored.rejected or self.candidates.objection(self._entries[index])
        self._scored[index] = scored.model_copy(update={"rejected": rejected})

    def _buildable(self, entry: CandidateFile) -> CandidateFile:
        """Drops a candidate that the build settings rule out."""
        where = self.candidates.model.where
        try:
            requirement_for(_needs([entry], where), self.candidates.plan.config)
        except OrtsmithError as error:
            if not entry.steps:
                raise
            return replace(entry, ort=None, problem=str(error).replace(f"{where}:", "it", 1).split(". ")[0])
        return entry


def _needs(entries: Iterable[CandidateFile], where: str = "") -> list[Need]:
    return [Need(where, entry.ort.required, tuple(entry.ort.type_support)) for entry in entries if entry.ort]


def _described(entry: CandidateFile, stock: CandidateFile, runners: Runners) -> Candidate:
    if not (entry.ort and stock.ort):
        return Candidate(steps=entry.steps, rejected=entry.problem)
    added = entry.ort.required.names - stock.ort.required.names
    return Candidate(
        steps=entry.steps,
        model_bytes=entry.path.stat().st_size,
        kernel_bytes=bytes_beyond(runners.sizes, entry.ort.required, runners.others),
        operators_added=tuple(sorted(operator_name(*name) for name in added)),
        rejected=entry.problem,
    )
