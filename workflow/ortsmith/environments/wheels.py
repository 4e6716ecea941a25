"""Unpacking wheels from the user's package index."""

import sys
from pathlib import Path

from ortsmith import processes


def install_wheels(
    arguments: processes.Command, folder: Path, failure: str, python: Path | None = None, cwd: Path | None = None
) -> None:
    """Never a source distribution, which would run its author's code, and never from uv's cache, which is unchecked."""
    from uv import find_uv_bin

    options: processes.Command = ["--python", python or sys.executable, "--only-binary=:all:", "--no-cache"]
    processes.run([find_uv_bin(), "pip", "install", *options, "--target", folder, *arguments], failure, cwd=cwd)
