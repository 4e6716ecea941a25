"""Handing a job's failure to the run that started it."""

from pathlib import Path

from ortsmith.base.keys import key_of
from ortsmith.plan.failure import Failure
from ortsmith.plan.results import Results

HEADING = "The job failed here:"
"""In a log, it stands before the traceback and the message."""


def record_of(results: Results, log: Path) -> Path:
    return results.errors / f"{key_of(str(log))}.json"


def read(results: Results, log: Path) -> Failure | None:
    path = record_of(results, log)
    return Failure.read(path) if path.exists() else None


def log_before(failure: Failure) -> str:
    return failure.log.read_text(encoding="utf-8", errors="replace").partition(HEADING)[0].rstrip()
