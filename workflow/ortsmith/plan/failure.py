"""Why a job failed."""

from pathlib import Path

from ortsmith.base.records import Record


class Failure(Record):
    message: str
    log: Path
    stage: str = ""
    wildcard: str = ""

    def __str__(self) -> str:
        return f"\nerror: {self.message}\nLog: {self.log}"
