"""`report.html`: one file, with no script and nothing to fetch."""

from collections.abc import Sequence
from pathlib import Path

import jinja2

from ortsmith.bench.results import Benchmarks, format_ms
from ortsmith.report.distribution import Distribution, axis_end
from ortsmith.report.recommended import best_trial
from ortsmith.report.sizes import format_size
from ortsmith.report.summary import Summary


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
    by_target = {benchmarks.target: benchmarks for benchmarks in timings}
    return environment.get_template("page.html.jinja").render(summary=summary, timings=by_target)
