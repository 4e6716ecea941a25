"""What differs between the systems that ortsmith itself runs on."""

import os
import platform
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import IO

_NAMES = {"darwin": "macos", "amd64": "x86_64", "arm64": "aarch64"}


def system() -> str:
    """As targets name it."""
    return _NAMES.get(name := platform.system().lower(), name)


def machine() -> str:
    """As Linux names it."""
    return _NAMES.get(name := platform.machine().lower(), name)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def program(path: Path) -> Path:
    return path.with_suffix(".exe") if system() == "windows" else path


def command_line(words: Sequence[str]) -> str:
    """For the shell that Snakemake gives a job to."""
    return subprocess.list2cmdline(words) if system() == "windows" else shlex.join(words)


if sys.platform == "win32":
    import msvcrt

    def lock(file: IO[str], shared: bool = False, wait: bool = True) -> bool:
        """Windows has no shared lock on an open file, so there a run does not wait for a killed run's jobs."""
        try:
            if not shared:
                msvcrt.locking(file.fileno(), msvcrt.LK_LOCK if wait else msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        return True

else:
    import fcntl

    def lock(file: IO[str], shared: bool = False, wait: bool = True) -> bool:
        """Holds until the file is closed. False if another process holds it."""
        try:
            fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            return False
        return True
