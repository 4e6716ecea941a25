"""`benchmarks/<target>.json`. Times are in milliseconds."""

import math
import statistics
from collections.abc import Sequence
from typing import Literal, Self

from ortsmith.config.schema import BenchmarkSettings
from ortsmith.record import Record


class Latency(Record):
    mean_ms: float
    p50_ms: float
    p95_ms: float

    @classmethod
    def of(cls, runs_ms: Sequence[float]) -> Self:
        ordered = sorted(runs_ms)

        def nearest_rank(percent: int) -> float:
            return ordered[math.ceil(len(ordered) * percent / 100) - 1]

        return cls(mean_ms=round(statistics.fmean(ordered), 6), p50_ms=nearest_rank(50), p95_ms=nearest_rank(95))


class Measurement(Record):
    inputs: dict[str, str]
    """The type and shape of each timed input."""
    load_ms: float
    latency: Latency
    peak_memory_bytes: int | None


class ModelBenchmark(Record):
    measurement: Measurement
    runs_ms: tuple[float, ...]
    """In the order they ran."""


class Conditions(Record):
    device: str
    cpu: str
    settings: BenchmarkSettings


class Benchmarks(Record):
    format_version: Literal[1] = 1
    target: str
    skipped: str | None = None
    """Why there are no timings."""
    conditions: Conditions | None = None
    models: dict[str, ModelBenchmark] = {}
    """By slug."""


def format_ms(milliseconds: float) -> str:
    return f"{milliseconds:.3g} ms" if milliseconds < 100 else f"{milliseconds:,.0f} ms"
