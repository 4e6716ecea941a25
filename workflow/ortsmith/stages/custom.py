"""Makes the custom operator libraries of one target, or those of the host, which the converter loads."""

from ortsmith import files, seals
from ortsmith.custom.identity import custom_key
from ortsmith.custom.libraries import make_library
from ortsmith.errors import changed_during_run
from ortsmith.job import Job
from ortsmith.targets import TARGETS


def run(job: Job) -> None:
    files.keep_only(job.done.parent.parent, ())
    for name, path in zip(job.plan.config.custom_operators, job.layout.custom_libraries(job.subject), strict=True):
        make_library(name, TARGETS[job.subject], job.plan, path)
    plan = job.plan
    if custom_key(plan.config, TARGETS[job.subject], plan.source.key, "{}.{}".format) != plan.custom_keys[job.subject]:
        raise changed_during_run("custom_operators")
    seals.seal(job.done.parent)
