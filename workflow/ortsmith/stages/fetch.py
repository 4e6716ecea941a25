"""Downloads all that a run can need, for nodes without network."""

from ortsmith.devices import device_for
from ortsmith.environments.catalog import build_environments, install, search_environments
from ortsmith.environments.python import NUMPY
from ortsmith.environments.training import TRAINING
from ortsmith.formats.choice import Formats
from ortsmith.job import Job
from ortsmith.models.fetch import model_file
from ortsmith.platforms import platform_of
from ortsmith.runtime.fast.bindings import ensure_pybind11
from ortsmith.sources.prepare import ensure_sources


def run(job: Job) -> None:
    plan = job.plan
    for model in plan.models.values():
        model_file(model, plan)
    for planned in plan.targets.values():
        for name in build_environments(planned.target, plan.config):
            install(name, plan)
        platform_of(planned.target, plan.config).toolchain(plan.cache)
        device_for(planned.target, plan)
    if "aar" in plan.config.build.formats:
        install("jdk", plan)
    if plan.trained:
        install(TRAINING, plan)
    if any(step.auto or step.nchwc for model in plan.models.values() for step in model.settings.optimize):
        for name in search_environments(plan):
            install(name, plan)
    root = ensure_sources(plan).root
    for planned in plan.targets.values():
        for python in Formats.of(planned.target, plan.config).pythons:
            python.package(NUMPY, plan.cache)
            ensure_pybind11(root, python, plan.cache)
