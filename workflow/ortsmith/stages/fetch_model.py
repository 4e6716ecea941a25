"""Downloads one model."""

from ortsmith.job import Job
from ortsmith.models.fetch import model_file


def run(job: Job) -> None:
    model_file(job.model, job.plan)
