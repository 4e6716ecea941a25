"""Where the marks of a latency plot go, in percent of its width."""

import math
from dataclasses import dataclass
from typing import Self

from ortsmith.bench.results import Latency, ModelBenchmark, Trial

MAX_DOTS = 60


def axis_end(model: ModelBenchmark) -> float:
    """A round number of milliseconds. It ignores far outliers, which would squeeze the rest into a corner."""
    latencies = [trial.measurement.latency for trial in model.trials if trial.measurement]
    needed = max((min(latency.max_ms, 1.5 * latency.p95_ms) for latency in latencies), default=0) or 1
    step = 10.0 ** math.floor(math.log10(needed)) / 2
    return math.ceil(needed / step) * step


@dataclass(frozen=True)
class Distribution:
    dots: list[float]
    """Every run, or evenly spaced ranks of many."""
    p25: float
    p50: float
    p75: float

    @classmethod
    def of(cls, trial: Trial, latency: Latency, end_ms: float) -> Self:
        def place(milliseconds: float) -> float:
            return round(min(100, 100 * milliseconds / end_ms), 1)

        ordered = sorted(trial.runs_ms)
        count = min(MAX_DOTS, len(ordered))
        dots = [place(ordered[rank * (len(ordered) - 1) // max(1, count - 1)]) for rank in range(count)]
        return cls(dots, place(latency.p25_ms), place(latency.p50_ms), place(latency.p75_ms))
