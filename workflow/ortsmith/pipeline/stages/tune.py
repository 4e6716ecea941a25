"""Runs the search for the models with `optimize: auto` that have no recorded choice."""

import logging
from pathlib import Path

from ortsmith.base import files
from ortsmith.config.optimize import describe_steps
from ortsmith.config.targets import host_target
from ortsmith.models.origin.discover import refuse_changed
from ortsmith.pipeline.job import Job
from ortsmith.plan.choices import Choices, needs_search, unstamped
from ortsmith.plan.plan import PlannedModel

log = logging.getLogger(__name__)


def tune(job: Job) -> None:
    results = job.results
    waiting = unstamped(results)
    if undecided := [model for model in waiting if needs_search(model, results)]:
        scratch = results.work / "search"
        files.remove(scratch)
        try:
            _search(job, undecided, scratch)
        finally:
            files.remove(scratch)
    for model in waiting:
        files.write_text(results.tune_stamp(model), "")
    files.keep_only(job.done.parent, [results.tune_stamp(model).name for model in job.plan.models.values()])


def _search(job: Job, models: list[PlannedModel], scratch: Path) -> None:
    # Slow to import, and a recorded choice needs none of them.
    from ortsmith.models.graph.sessions import use_custom_libraries
    from ortsmith.pipeline.tuning.candidates import Candidates
    from ortsmith.pipeline.tuning.search import search

    results, plan = job.results, job.plan
    use_custom_libraries(results.custom_libraries(host_target().name))
    searches = [Candidates(model, plan, scratch / "models" / model.slug) for model in models]
    for name, planned in plan.targets.items():
        open_ones = [each for each in searches if name in Choices.of(each.model, results).undecided(each.model, plan)]
        if not open_ones:
            continue
        log.info("%s: trying transforms of %s", name, ", ".join(each.model.name for each in open_ones))
        for candidates, choice in search(job, planned.target, open_ones, scratch):
            model = candidates.model
            refuse_changed(model.settings, model.where, model.ingredients)
            # Other configs may build other targets of the same model.
            Choices(targets=Choices.of(model, results).targets | {name: choice}).write(results.choices(model.slug))
            log.info("%s: %s gets %s", name, model.name, describe_steps(choice.steps))
