"""`summary.md`, for a pull request or a CI job's summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from ortsmith.evaluation.bench.timings import Benchmarks
from ortsmith.evaluation.report.failed import FailedRun
from ortsmith.evaluation.report.sizes import format_size
from ortsmith.evaluation.report.summary import Summary, TargetSummary
from ortsmith.evaluation.report.table import FIGURES, rows


def render_markdown(summary: Summary, timings: Iterable[Benchmarks]) -> str:
    lines = [f"## ONNX Runtime {summary.onnxruntime}, reduced by ortsmith"]
    lines += _failure(summary.failed) if summary.failed else ()
    for benchmarks in timings:
        lines += _section(summary.targets[benchmarks.target], benchmarks)
    return "\n".join(lines) + "\n"


def _section(target: TargetSummary, benchmarks: Benchmarks) -> Iterator[str]:
    sizes = f"{format_size(target.stripped_bytes)} ({format_size(target.compressed_bytes)} compressed)"
    yield f"\n### {benchmarks.target}\n\nLibrary: {sizes}. Verification: {literal(target.verdict)}.\n"
    yield _row(["model", "verdict", *FIGURES, "median vs. baseline"])
    yield _row(["---", "---", *["---:"] * (len(FIGURES) + 1)])
    for slug, model in target.models.items():
        scenarios = benchmarks.devices[0].models[slug].scenarios if benchmarks.devices else ()
        changes = {each.label: each.trials[0].change for each in scenarios}
        for row in rows(model):
            if row.is_stock:
                yield _row(["&emsp;stock", row.verdict, *row.figures, ""])
            else:
                change = "-" if (share := changes.get(row.label)) is None else f"{share:+.0%}"
                yield _row([literal(row.label), row.verdict, *row.figures, change])
    yield ""
    yield from (f"- {literal(note)}" for note in target.notes)


def _failure(failed: FailedRun) -> Iterator[str]:
    yield f"\n**{failed.warning}**\n"
    yield from (f"- {literal(error)}" for error in failed.errors)
    if failed.models:
        yield from ("", _row(["model", "state", "cause"]), _row(["---"] * 3))
    for model in failed.models.values():
        yield _row([literal(model.name), model.status, literal(model.cause) if model.cause else ""])


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def literal(text: str) -> str:
    """A code span: unlike backslashes, it also stops GitHub from making links and mentions."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    line = " ".join(text.split()) or " "
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"
