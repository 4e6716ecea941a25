"""The NCHWc layout, which stores channels in blocks as wide as the converting processor's vectors.

A minimal x86-64 build has no AVX-512 kernels, so its blocks always hold 8 channels. Where the wheel would use 16,
it runs under Valgrind, whose virtual processor lacks AVX-512. Run as a module, this is that process.
"""

import json
import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ortsmith.base import processes
from ortsmith.models.graph.sessions import custom_libraries, open_session, use_custom_libraries

BLOCK = 8
DOMAIN = "com.microsoft.nchwc"
PLATFORM_SOURCE = "onnxruntime/core/mlas/lib/platform.cpp"

Saving = tuple[str, str, Mapping[str, str]]
"""A model, where to save it, and the session's entries."""


@dataclass(frozen=True)
class BlockedSaver:
    launcher: Sequence[str] = ()
    """Goes before Python's command line."""
    variables: Mapping[str, str] | None = None

    def save(self, *savings: Saving) -> None:
        if not self.launcher:
            _save(savings)
            return
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **(self.variables or {})}
        command: processes.Command = [
            *self.launcher,
            sys.executable,
            "-P",
            "-m",
            __name__,
            json.dumps(savings),
            *custom_libraries,
        ]
        processes.run(command, "ONNX Runtime cannot convert the model under Valgrind", env=environment)


def minimal_block_sizes(source: str) -> set[int]:
    """Every size that MLAS's platform source can pick in a minimal build."""
    sizes: set[int] = set()
    full_only: list[bool] = []
    for line in map(str.strip, source.splitlines()):
        if line.startswith("#if"):
            full_only.append(line in ("#if !defined(ORT_MINIMAL_BUILD)", "#ifndef ORT_MINIMAL_BUILD"))
        elif line.startswith("#el"):
            full_only[-1] = False
        elif line.startswith("#endif"):
            full_only.pop()
        elif (size := re.search(r"NchwcBlockSize = (\d*)", line)) and not any(full_only):
            sizes.add(int(size[1] or 0))
    return sizes


def _save(savings: Sequence[Saving]) -> None:
    for source, destination, entries in savings:
        open_session(Path(source), "all", Path(destination), entries, blocked=True)


if __name__ == "__main__":
    use_custom_libraries(list(map(Path, sys.argv[2:])))
    _save(json.loads(sys.argv[1]))
