"""What a command costs."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from ortsmith.base.errors import OrtsmithError
from ortsmith.base.processes import Command, excerpt


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    """User and system time of all its processes."""
    peak_mb: float
    """Of its largest process."""


def cost_of(command: Command, cwd: Path, env: Mapping[str, str]) -> Cost:
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        started = time.monotonic()
        process = subprocess.Popen(command, cwd=cwd, env=env, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.monotonic() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            raise OrtsmithError(f"A measured command failed in {cwd}:\n{excerpt(output.read())}")
    return Cost(round(wall, 2), round(usage.ru_utime + usage.ru_stime, 2), round(usage.ru_maxrss * 1024 / 1e6))


def median(costs: Sequence[Cost]) -> Cost:
    middle = statistics.median_low(cost.wall_s for cost in costs)
    return next(cost for cost in costs if cost.wall_s == middle)


def compared(case: str, ours: Cost, upstream: Cost) -> dict[str, object]:
    return {
        "case": case,
        "ortsmith": asdict(ours),
        "upstream": asdict(upstream),
        "times faster": round(upstream.wall_s / ours.wall_s, 1),
        "times less CPU": round(upstream.cpu_s / ours.cpu_s, 1),
    }
