"""How a job speaks to the terminal: through a file of its own, which reaches it from a cluster's node too."""

import json
import logging
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ortsmith.base.addresses import redacted
from ortsmith.base.keys import key_of
from ortsmith.plan.results import Results

LISTENING = "ORTSMITH_TERMINAL"
"""Set for the jobs of a run whose terminal reads their messages. Other jobs print their own."""


class Message(NamedTuple):
    level: int
    text: str
    progress: float | None
    """The share of the job that is done."""


def mailbox(results: Results, log: Path) -> Path:
    """Of the job that has this log."""
    return results.messages / key_of(str(log))


def _is_news(record: logging.LogRecord) -> bool:
    """That a tool is being fetched or installed is housekeeping, which the job's bar and log show."""
    is_plain = record.levelno == logging.INFO and not record.name.startswith("ortsmith.tools.")
    return is_plain or record.levelno > logging.INFO or hasattr(record, "progress")


class Sender(logging.FileHandler):
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        super().__init__(path, "a", encoding="utf-8")
        self.addFilter(_is_news)

    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(Message(record.levelno, redacted(record.getMessage()), getattr(record, "progress", None)))


class Receiver:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.offset = 0

    def take(self) -> list[Message]:
        """Those that were sent whole since the last call."""
        messages = []
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            file.seek(self.offset)
            for line in file:
                if line.endswith(b"\n"):
                    self.offset += len(line)
                    with suppress(ValueError):  # cut short by a full disk
                        messages.append(Message(*json.loads(line)))
        return messages
