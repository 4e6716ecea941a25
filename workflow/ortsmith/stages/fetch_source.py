"""Downloads ONNX Runtime and its dependencies."""

from ortsmith.job import Job
from ortsmith.sources.prepare import ensure_sources


def run(job: Job) -> None:
    ensure_sources(job.plan)
