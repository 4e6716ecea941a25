"""Takes one target's runtime from the cache."""

from ortsmith import files, seals
from ortsmith.errors import OrtsmithError
from ortsmith.job import Job
from ortsmith.store.runtimes import RuntimeStore


def run(job: Job) -> None:
    folder = job.layout.runtime(job.subject, job.runtime_key).folder
    files.remove(folder)
    if not RuntimeStore.of(job.plan).restore(job.runtime_key, folder):
        raise OrtsmithError(f"{job.subject}: the runtime left the cache during this run. Run again to rebuild it.")
    seals.seal(folder)
