"""Collecting the messages of the sources that were linked, and of the headers around them."""

import re
from collections.abc import Iterable
from pathlib import Path

from ortsmith.plan.messages import Message, Messages
from ortsmith.runtime.edits.edit import read_source

_STATEMENT = re.compile(
    r'\bORT_(?:THROW|ENFORCE|MAKE_STATUS|RETURN_IF|RETURN_IF_NOT|FORMAT_RETURN_IF_NULL)\((?:"(?:[^"\\]|\\.)*"|[^";])*'
)


def collect_messages(root: Path, sources: Iterable[Path]) -> Messages:
    linked = set(sources)
    folders = {source.parent for source in linked if source.is_relative_to(root)}
    headers = {*root.glob("include/**/*.h"), *(header for folder in folders for header in folder.glob("*.h"))}
    found = {
        path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name: _messages(read_source(path))
        for path in linked | headers
    }
    return Messages(files={name: messages for name, messages in sorted(found.items()) if messages})


def _messages(source: str) -> tuple[Message, ...]:
    messages, line, counted = [], 1, 0
    for match in _STATEMENT.finditer(source):
        line, counted = line + source.count("\n", counted, match.start()), match.start()
        text = " ".join(match[0].split())
        messages.append(Message(first_line=line, last_line=line + match[0].count("\n"), text=text))
    return tuple(messages)
