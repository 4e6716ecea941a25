"""Runs the search for the models with `optimize: auto` that have no recorded choice."""

import logging
from pathlib import Path

from ortsmith import files
from ortsmith.config.optimize import describe_steps
from ortsmith.job import Job
from ortsmith.models.discover import refuse_changed
from ortsmith.plan import PlannedModel
from ortsmith.targets import host_target
from ortsmith.tuning.choices import Choices
from ortsmith.tuning.schedule import needs_search, unstamped

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    layout = job.layout
    waiting = unstamped(layout)
    if undecided := [model for model in waiting if needs_search(model, layout)]:
        scratch = layout.work / "search"
        files.remove(scratch)
        try:
            _search(job, undecided, scratch)
        finally:
            files.remove(scratch)
    for model in waiting:
        files.write_text(layout.tune_stamp(model), "")
    files.keep_only(job.done.parent, [layout.tune_stamp(model).name for model in job.plan.models.values()])


def _search(job: Job, models: list[PlannedModel], scratch: Path) -> None:
    # Slow to import, and a recorded choice needs none of them.
    from ortsmith.models.sessions import use_custom_libraries
    from ortsmith.tuning.contest import Contest
    from ortsmith.tuning.search import search

    layout, plan = job.layout, job.plan
    use_custom_libraries(layout.custom_libraries(host_target().name))
    contests = [Contest(model, plan, scratch / "models" / model.slug) for model in models]
    for name, planned in plan.targets.items():
        open_ones = [each for each in contests if name in Choices.of(each.model, layout).undecided(each.model, plan)]
        if not open_ones:
            continue
        log.info("%s: trying transforms of %s", name, ", ".join(each.model.name for each in open_ones))
        for contest, choice in search(job, planned.target, open_ones, scratch):
            model = contest.model
            refuse_changed(model.settings, model.where, model.ingredients)
            # Other configs may build other targets of the same model.
            Choices(targets=Choices.of(model, layout).targets | {name: choice}).write(layout.choices(model.slug))
            log.info("%s: %s gets %s", name, model.name, describe_steps(choice.steps))
