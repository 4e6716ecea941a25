"""The codes that stand for messages in a trimmed library, and the table that turns them back."""

import re
from functools import reduce
from pathlib import PurePosixPath

from ortsmith.base.records import Record

MESSAGES = "messages.json"
CODE = re.compile(r"\[E([0-9a-f]{8})\]")
LINES = 2**14


def file_number(path: str) -> int:
    """As `CodeOf` in `runtime/edits/snippets/codes.h` computes it."""
    return reduce(lambda number, byte: (number * 131 + byte) % 2**32, PurePosixPath(path).name.encode(), 0) % 262139


class Message(Record):
    first_line: int
    last_line: int
    text: str
    """The statement that makes it."""


class Messages(Record):
    files: dict[str, tuple[Message, ...]]

    def meanings(self, code: int) -> list[str]:
        """Files of the same name share their codes, so there can be several."""
        number, line = divmod(code, LINES)
        files = {path: messages for path, messages in self.files.items() if file_number(path) == number}
        found = [
            f"{path}:{each.first_line}: {each.text}"
            for path, messages in files.items()
            for each in messages
            if each.first_line <= line <= each.last_line
        ]
        return found or [f"{path}:{line}" for path in files]
