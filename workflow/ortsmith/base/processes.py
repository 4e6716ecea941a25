"""Running other programs."""

import logging
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from ortsmith.base.errors import OrtsmithError

Command = Sequence[str | Path]
SHOWN_LINES = 30

log = logging.getLogger(__name__)


def run(command: Command, failure: str, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> str:
    """Returns the standard output. If the program fails, the error is `failure` and what it said."""
    log.debug("$ %s", shlex.join(map(str, command)))
    try:
        done = subprocess.run(
            command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
        )
    except OSError as error:
        raise OrtsmithError(f"{failure}: cannot run {command[0]}: {error.strerror}.") from error
    if done.returncode:
        log.debug("%s%s", done.stdout, done.stderr)
        raise OrtsmithError(f"{failure}:\n{excerpt(done.stdout + done.stderr)}")
    return done.stdout


def excerpt(output: str) -> str:
    """The lines from a tool's first error on, or else its last lines."""
    lines = [line[:400] for line in output.splitlines()]
    errors = (number for number, line in enumerate(lines) if "error:" in line or "CMake Error" in line)
    start = next(errors, max(0, len(lines) - SHOWN_LINES))
    return "\n".join(lines[start : start + SHOWN_LINES])
