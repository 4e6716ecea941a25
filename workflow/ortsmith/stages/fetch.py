"""Downloads all that a run can need, for nodes without network."""

from ortsmith.environments.catalog import build_environments, install
from ortsmith.environments.emulator import emulator_for
from ortsmith.job import Job
from ortsmith.models.fetch import model_file
from ortsmith.sources.prepare import ensure_sources


def run(job: Job) -> None:
    plan = job.plan
    for model in plan.models.values():
        model_file(model, plan.cache)
    for planned in plan.targets.values():
        for name in build_environments(planned.target, plan.config.build):
            install(name, plan)
        if not planned.target.is_native:
            emulator_for(planned.target, plan.cache)
    ensure_sources(plan)
