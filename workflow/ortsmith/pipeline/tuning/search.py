"""Chooses each model's steps for one target."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ortsmith.base.errors import OrtsmithError
from ortsmith.config.targets import Target, host_target
from ortsmith.evaluation.bench.readiness import wait_until_ready
from ortsmith.evaluation.devices.local import LocalDevice
from ortsmith.evaluation.report.sizes import bytes_beyond, operator_name
from ortsmith.evaluation.runner.options import options_for
from ortsmith.evaluation.runner.runner import Runner
from ortsmith.pipeline.job import Job
from ortsmith.pipeline.requirements import Need, need_of, requirement_for
from ortsmith.pipeline.tuning.candidates import CandidateFile, Candidates
from ortsmith.pipeline.tuning.probe import Probe
from ortsmith.pipeline.tuning.ranking import best_of, with_reason
from ortsmith.pipeline.tuning.trials import judged, latencies
from ortsmith.plan.choices import Candidate, Choice, choice_key, devices_key
from ortsmith.plan.operators.required import RequiredOperators, union
from ortsmith.plan.requirement import Features
from ortsmith.plan.runtime import Sizes
from ortsmith.plan.scenarios import Scenarios, describe_inputs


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


def search(
    job: Job, target: Target, searches: Sequence[Candidates], scratch: Path
) -> Iterator[tuple[Candidates, Choice]]:
    plan = job.plan
    fields = {
        candidates: [_buildable(entry, candidates) for entry in candidates.entries(target)] for candidates in searches
    }
    # With them, the probe has the shipped runtime's features, and so its objects.
    others = [need_of(job.results, model, target) for model in plan.models.values() if not model.settings.auto]
    needs = [need for entries in fields.values() for need in _needs(entries)]
    probe = Probe.build(plan, target, [*others, *needs], scratch, job.threads)
    with probe.on_best_device() as own:
        host = None
        if own is None or own.device.emulated:
            needs = [need for candidates, entries in fields.items() for need in _needs(_twins(candidates, entries))]
            host = Probe.build(plan, host_target(), [*others, *needs], scratch, job.threads).on_this_machine()
        runners = Runners(own, host, probe.sizes, union(need.required for need in others))
        for candidates, entries in fields.items():
            yield candidates, choose(candidates, entries, runners)


def choose(candidates: Candidates, entries: Sequence[CandidateFile], runners: Runners) -> Choice:
    plan, timer = candidates.plan, runners.host or runners.own
    assert timer
    emulator = runners.own if runners.host else None
    timed = _twins(candidates, entries) if runners.host else entries
    orts = {index: entry.path for index, entry in enumerate(timed) if entry.ort}
    scored = [_described(entry, entries[0], runners) for entry in entries]
    for index, ort in () if emulator else orts.items():
        scored[index] = judged(scored[index], ort, candidates, timer)

    is_local, hardware = isinstance(timer.device, LocalDevice), timer.device.hardware()
    if not is_local:
        wait_until_ready(timer.device, plan.config.benchmark)
    options = options_for(plan.config.benchmark, hardware.cores, Features(), 0)[0]
    eligible = [index for index in orts if not scored[index].rejected]
    conversion = candidates.prepared.judging.folder
    headline = Scenarios.of(conversion)[0]
    times = latencies(orts, eligible, headline.files(conversion)[0], timer, options)
    for index, each in enumerate(scored):
        rejected = each.rejected or (None if index in times else "it could not be timed")
        scored[index] = each.model_copy(update={"latency_ms": times.get(index), "rejected": rejected})

    # An emulator is slow, so it judges only until the best remaining candidate passes.
    while (winner := best_of(scored, candidates.objective)) and emulator:
        index = scored.index(winner)
        winner = scored[index] = judged(winner, entries[index].path, candidates, emulator)
        if not winner.rejected:
            break
    if winner is None:
        raise OrtsmithError(
            f"{candidates.model.where}: no candidate passes, not even the model with no transform: "
            f"{scored[0].rejected}.\nIf that is acceptable, change the model's `tolerance`."
        )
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
        candidates=tuple(with_reason(each, winner, candidates.objective) for each in scored),
    )


def _twins(candidates: Candidates, entries: Sequence[CandidateFile]) -> list[CandidateFile]:
    """The same steps, converted for this machine."""
    return [candidates.entry(entry.steps, host_target()) if entry.ort else entry for entry in entries]


def _needs(entries: Iterable[CandidateFile], where: str = "") -> list[Need]:
    return [Need(where, entry.ort.required, tuple(entry.ort.type_support)) for entry in entries if entry.ort]


def _buildable(entry: CandidateFile, candidates: Candidates) -> CandidateFile:
    """Drops a candidate that the build settings rule out."""
    where = candidates.model.where
    try:
        requirement_for(_needs([entry], where), candidates.plan.config)
    except OrtsmithError as error:
        if not entry.steps:
            raise
        return replace(entry, ort=None, problem=str(error).replace(f"{where}:", "it", 1).split(". ")[0])
    return entry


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
