"""The table that closes a run."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ortsmith.evaluation.bench.timings import format_ms
from ortsmith.evaluation.report.sizes import format_size
from ortsmith.evaluation.report.summary import ModelSummary, Summary, TargetSummary

STYLES = {"passed": "green", "failed": "bold red", "proxy": "cyan"} | dict.fromkeys(
    ("unverified", "inconclusive", "not run"), "yellow"
)
FIGURES = ("size", "adds", "mean", "p95", "memory")


def print_summary(summary: Summary, console: Console) -> None:
    """Everything is printed as `Text`, which rich never reads as markup."""
    for name, target in summary.targets.items():
        sizes = f"{format_size(target.stripped_bytes)} ({format_size(target.compressed_bytes)} compressed)"
        verdict = Text(target.verdict, STYLES[target.status])
        console.print()
        console.print(Text.assemble((name, "bold"), f": library {sizes}, ", verdict), soft_wrap=True)
        console.print(_table(target))
        for note in target.notes:
            console.print(Text(f"  {note}."), soft_wrap=True)


def _table(target: TargetSummary) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    table.add_column("model", overflow="fold")
    table.add_column("verdict", no_wrap=True)
    for heading in FIGURES:
        table.add_column(heading, justify="right", no_wrap=True)
    for model in target.models.values():
        table.add_row(Text(model.name), Text(model.status, STYLES[model.status]), *map(Text, figures(model)))
    return table


def figures(model: ModelSummary) -> list[str]:
    sizes = [format_size(model.ort_bytes), "-" if model.adds_bytes is None else format_size(model.adds_bytes)]
    if not model.benchmark:
        return [*sizes, "-", "-", "-"]
    latency, memory = model.benchmark.latency, model.benchmark.peak_memory_bytes
    return [*sizes, format_ms(latency.mean_ms), format_ms(latency.p95_ms), format_size(memory) if memory else "-"]
