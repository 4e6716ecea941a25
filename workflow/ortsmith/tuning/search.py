"""Chooses each model's steps for one target."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ortsmith.bench.matrix import options_for
from ortsmith.bench.readiness import wait_until_ready
from ortsmith.devices import LocalDevice
from ortsmith.errors import OrtsmithError
from ortsmith.job import Job
from ortsmith.operators.required import RequiredOperators, union
from ortsmith.outcomes import Features, Sizes
from ortsmith.planning import plan_target
from ortsmith.report.sizes import bytes_beyond, operator_name
from ortsmith.stages.merge import Need, need_of, requirement_for
from ortsmith.targets import Target, host_target
from ortsmith.tuning.choices import Candidate, Choice, choice_key, devices_key
from ortsmith.tuning.contest import Contest, Entry
from ortsmith.tuning.probe import Probe
from ortsmith.tuning.ranking import best_of, with_reason
from ortsmith.tuning.trials import judged, latencies
from ortsmith.verify.runner import Runner


@dataclass(frozen=True)
class Venue:
    """Where a target's candidates run."""

    own: Runner | None
    """The target's runtime, on a device or an emulator."""
    host: Runner | None
    """Stands in where the target has no real device."""
    sizes: Sizes
    others: RequiredOperators
    """What the runtime holds for the models without `auto`."""


def search(job: Job, target: Target, contests: Sequence[Contest], scratch: Path) -> Iterator[tuple[Contest, Choice]]:
    plan = job.plan
    fields = {contest: [_buildable(entry, contest) for entry in contest.entries(target)] for contest in contests}
    # With them, the probe has the shipped runtime's features, and so its objects.
    others = [need_of(job.layout, model, target) for model in plan.models.values() if not model.settings.auto]
    needs = [need for entries in fields.values() for need in _needs(entries)]
    probe = Probe.build(job, plan.targets[target.name], [*others, *needs], scratch)
    with probe.on_best_device() as own:
        host = None
        if own is None or own.device.emulated:
            needs = [need for contest, entries in fields.items() for need in _needs(_twins(contest, entries))]
            planned = plan_target(host_target(), plan.config, plan.source)
            host = Probe.build(job, planned, [*others, *needs], scratch).on_this_machine()
        venue = Venue(own, host, probe.sizes, union(need.required for need in others))
        for contest, entries in fields.items():
            yield contest, choose(contest, entries, venue)


def choose(contest: Contest, entries: Sequence[Entry], venue: Venue) -> Choice:
    plan, timer = contest.plan, venue.host or venue.own
    assert timer
    emulator = venue.own if venue.host else None
    timed = _twins(contest, entries) if venue.host else entries
    orts = {index: entry.path for index, entry in enumerate(timed) if entry.ort}
    candidates = [_described(entry, entries[0], venue) for entry in entries]
    for index, ort in () if emulator else orts.items():
        candidates[index] = judged(candidates[index], ort, contest, timer)

    is_local, hardware = isinstance(timer.device, LocalDevice), timer.device.hardware()
    if not is_local:
        wait_until_ready(timer.device, plan.config.benchmark)
    options = options_for(plan.config.benchmark, hardware.cores, Features(), 0)[0]
    eligible = [index for index in orts if not candidates[index].rejected]
    times = latencies(orts, eligible, contest.subject.judging.inputs, timer, options)
    for index, each in enumerate(candidates):
        rejected = each.rejected or (None if index in times else "it could not be timed")
        candidates[index] = each.model_copy(update={"latency_ms": times.get(index), "rejected": rejected})

    # An emulator is slow, so it judges only until the best remaining candidate passes.
    while (winner := best_of(candidates, contest.objective)) and emulator:
        index = candidates.index(winner)
        winner = candidates[index] = judged(winner, entries[index].path, contest, emulator)
        if not winner.rejected:
            break
    if winner is None:
        raise OrtsmithError(
            f"{contest.model.where}: no candidate passes, not even the model with no transform: "
            f"{candidates[0].rejected}.\nIf that is acceptable, change the model's `tolerance`."
        )
    return Choice(
        steps=winner.steps,
        key=choice_key(contest.model, plan),
        devices=devices_key(plan) if is_local else None,
        objective=contest.objective,
        timed_on=f"{timer.device.name} ({hardware}) with {options}",
        host_timings=venue.host is not None,
        judged_on=venue.own.device.name if venue.own else "the host's own runtime",
        notes=tuple(contest.notes),
        candidates=tuple(with_reason(each, winner, contest.objective) for each in candidates),
    )


def _twins(contest: Contest, entries: Sequence[Entry]) -> list[Entry]:
    """The same steps, converted for this machine."""
    return [contest.entry(entry.steps, host_target()) if entry.ort else entry for entry in entries]


def _needs(entries: Iterable[Entry], where: str = "") -> list[Need]:
    return [Need(where, entry.ort.required, tuple(entry.ort.type_support)) for entry in entries if entry.ort]


def _buildable(entry: Entry, contest: Contest) -> Entry:
    """Drops a candidate that the build settings rule out."""
    where = contest.model.where
    try:
        requirement_for(_needs([entry], where), contest.plan.config)
    except OrtsmithError as error:
        if not entry.steps:
            raise
        return replace(entry, ort=None, problem=str(error).replace(f"{where}:", "it", 1).split(". ")[0])
    return entry


def _described(entry: Entry, stock: Entry, venue: Venue) -> Candidate:
    if not (entry.ort and stock.ort):
        return Candidate(steps=entry.steps, rejected=entry.problem)
    added = entry.ort.required.names - stock.ort.required.names
    return Candidate(
        steps=entry.steps,
        model_bytes=entry.path.stat().st_size,
        kernel_bytes=bytes_beyond(venue.sizes, entry.ort.required, venue.others),
        operators_added=tuple(sorted(operator_name(*name) for name in added)),
        rejected=entry.problem,
    )
