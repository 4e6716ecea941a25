"""Chooses each model's steps for one target."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ortsmith.config.targets import Target, host_target
from ortsmith.pipeline.job import Job
from ortsmith.pipeline.requirements import need_of
from ortsmith.pipeline.tuning.candidates import Candidates
from ortsmith.pipeline.tuning.contest import Contest, Runners
from ortsmith.pipeline.tuning.probe import Probe
from ortsmith.plan.choices import Choice
from ortsmith.plan.operators.required import union


def search(
    job: Job, target: Target, searches: Sequence[Candidates], scratch: Path
) -> Iterator[tuple[Candidates, Choice]]:
    waiting = contests = [Contest(candidates, target) for candidates in searches]
    while waiting:
        with _runners(job, target, contests, scratch) as runners:
            choices = {contest: contest.choose(runners) for contest in waiting}
        yield from ((contest.candidates, choice) for contest, choice in choices.items() if choice)
        waiting = [contest for contest, choice in choices.items() if not choice]
        for contest in waiting:
            contest.refine()


@contextmanager
def _runners(job: Job, target: Target, contests: Sequence[Contest], scratch: Path) -> Iterator[Runners]:
    """Decided contests count too, so that a round with no new operator needs no new runtime."""
    plan = job.plan
    # With them, the probe has the shipped runtime's features, and so its objects.
    others = [need_of(job.results, model, target) for model in plan.models.values() if not model.settings.auto]

    def probe_for(its: Target, on_host: bool) -> Probe:
        needs = [need for contest in contests for need in contest.needs(on_host)]
        return Probe.build(plan, its, [*others, *needs], scratch, job.threads)

    probe = probe_for(target, on_host=False)
    with probe.on_best_device() as own:
        host = probe_for(host_target(), on_host=True).on_this_machine() if own is None or own.device.emulated else None
        yield Runners(own, host, probe.sizes, union(need.required for need in others))
