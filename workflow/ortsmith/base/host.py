"""What differs between the systems that ortsmith itself runs on."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from ortsmith.base.errors import OrtsmithError

_NAMES = {"darwin": "macos", "amd64": "x86_64", "arm64": "aarch64"}

REMEDIES = {
    "cmake": "Install CMake 3.28 or newer",
    "javac": "Install JDK 17 or newer, or set JAVA_HOME to Android Studio's",
    "patch": "Git for Windows has one in usr\\bin: add that folder to the end of PATH",
}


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


def own_tool(name: str) -> Path:
    """The machine's own copy of a tool that Linux hosts take from conda-forge."""
    if found := shutil.which(name):
        return Path(found).absolute()
    raise OrtsmithError(f"targets: building on this system needs `{name}`, which is not on PATH. {REMEDIES[name]}.")
