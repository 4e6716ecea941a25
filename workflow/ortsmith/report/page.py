"""`report.html`: one file, with no script and nothing to fetch."""

from pathlib import Path

import jinja2

from ortsmith.bench.results import format_ms
from ortsmith.report.sizes import format_size
from ortsmith.report.summary import Summary


def render_page(summary: Summary) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"size": lambda size: "-" if size is None else format_size(size), "ms": format_ms}
    return environment.get_template("page.html.jinja").render(summary=summary)
