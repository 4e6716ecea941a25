"""Installs one environment."""

from ortsmith.environments.catalog import install
from ortsmith.job import Job


def run(job: Job) -> None:
    install(job.subject, job.plan)
