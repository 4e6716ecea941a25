"""Converts those models of a batch that are not yet converted."""

import logging
from dataclasses import replace

from ortsmith.errors import OrtsmithError
from ortsmith.job import Job
from ortsmith.models.batches import batches_of
from ortsmith.stages import convert

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    batch = next((batch for batch in batches_of(job.plan) if batch.id == job.subject), None)
    if batch is None:
        raise OrtsmithError("A model's files changed during the run. Run again.")
    problems = []
    for model in batch.models:
        record = job.layout.conversion(model).record
        if not record.exists():
            log.debug("Converting %s", model.name)
            try:
                convert.run(replace(job, subject=model.id, done=record))
            except OrtsmithError as error:
                problems.append(str(error))
    if problems:
        raise OrtsmithError("\n".join(problems))
