"""Downloading and installing."""

from ortsmith.config.targets import proxy_target
from ortsmith.evaluation.devices.selection import device_for
from ortsmith.formats.registry import formats_of
from ortsmith.models.origin.fetch import model_file
from ortsmith.pipeline.environments import install, search_environments, target_environments
from ortsmith.pipeline.job import Job
from ortsmith.tools.environments.training import TRAINING
from ortsmith.tools.platforms.registry import platform_of
from ortsmith.tools.sources.prepare import ensure_sources


def environment(job: Job) -> None:
    install(job.wildcard, job.plan)


def fetch_model(job: Job) -> None:
    model_file(job.model, job.plan)


def fetch_source(job: Job) -> None:
    ensure_sources(job.plan)


def fetch(job: Job) -> None:
    """All that a run can need, for nodes without network."""
    plan = job.plan
    names = [name for planned in plan.targets.values() for name in target_environments(planned, plan.config)]
    names += [TRAINING] if plan.trained else []
    if any(step.auto for model in plan.models.values() for step in model.settings.optimize):
        names += search_environments(plan)
    for name in dict.fromkeys(names):
        install(name, plan)
    for model in plan.models.values():
        model_file(model, plan)
    ensure_sources(plan)
    for planned in plan.targets.values():
        platform_of(planned.target, plan.config).toolchain(plan.cache)
        if isinstance(device_for(planned.target, plan), str) and (linux := proxy_target(planned.target)):
            platform_of(linux, plan.config).toolchain(plan.cache)
            device_for(linux, plan)
        for each in formats_of(planned):
            each.fetch(planned.target, plan)
