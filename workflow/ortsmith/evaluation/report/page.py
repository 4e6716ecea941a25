"""`report.html`: one file, with no script and nothing to fetch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import jinja2

from ortsmith.evaluation.bench.timings import Benchmarks, Latency, ModelBenchmark, Trial, format_ms
from ortsmith.evaluation.report.headlines import Headline
from ortsmith.evaluation.report.recommended import best_trial
from ortsmith.evaluation.report.sizes import format_size
from ortsmith.evaluation.report.summary import Summary
from ortsmith.plan.scenarios import describe_inputs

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


def render_page(summary: Summary, timings: Sequence[Benchmarks]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"size": lambda size: "-" if size is None else format_size(size), "ms": format_ms}
    environment.globals |= {"distribution": Distribution.of, "axis_end": axis_end, "best_trial": best_trial}
    environment.globals |= {"headline": Headline.of, "describe_inputs": describe_inputs}
    by_target = {benchmarks.target: benchmarks for benchmarks in timings}
    return environment.get_template("page.html.jinja").render(summary=summary, timings=by_target)
