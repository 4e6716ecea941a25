"""The table that closes a run."""

from collections.abc import Collection, Iterator
from itertools import compress
from typing import NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ortsmith.evaluation.bench.timings import Measurement, format_ms, scenario_label
from ortsmith.evaluation.report.sizes import format_size
from ortsmith.evaluation.report.summary import ModelSummary, Summary, TargetSummary

STYLES = {"passed": "green", "failed": "bold red", "proxy": "cyan"} | dict.fromkeys(
    ("unverified", "inconclusive", "not run"), "yellow"
)
FIGURES = ("size", "adds", "median", "p95", "load", "memory")
SPARED = ("p95", "adds")
WIDEST = 160


class Row(NamedTuple):
    label: str
    verdict: str
    """In a stock row, how its speed compares."""
    figures: list[str]
    is_stock: bool = False


def print_summary(summary: Summary, console: Console) -> None:
    """Everything is printed as `Text`, which rich never reads as markup."""
    for name, target in summary.targets.items():
        sizes = f"{format_size(target.stripped_bytes)} ({format_size(target.compressed_bytes)} compressed)"
        verdict = Text(target.verdict, STYLES[target.status])
        console.print()
        console.print(Text.assemble((name, "bold"), f": library {sizes}, ", verdict), soft_wrap=True)
        _print_table(target, console)
        for note in target.notes:
            console.print(Text(f"  {note}."), soft_wrap=True)


def _print_table(target: TargetSummary, console: Console) -> None:
    """A log gets every column, however wide. A terminal gets those that fit, before any name is folded."""
    for count in range(len(SPARED) + 1):
        table = _table(target, SPARED[:count])
        width = console.measure(table, options=console.options.update_width(WIDEST)).maximum
        if width <= console.width or not console.is_terminal:
            break
    table.width = None if console.is_terminal else width
    console.print(table, crop=False)


def _table(target: TargetSummary, spared: Collection[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    table.add_column("model", overflow="fold")
    table.add_column("verdict", no_wrap=True)
    shown = [heading not in spared for heading in FIGURES]
    for heading in compress(FIGURES, shown):
        table.add_column(heading, justify="right", no_wrap=True)
    for row in (row for model in target.models.values() for row in rows(model)):
        label = Text("  stock" if row.is_stock else row.label)
        cells = label, Text(row.verdict, STYLES.get(row.verdict, "")), *map(Text, compress(row.figures, shown))
        table.add_row(*cells, style="dim" if row.is_stock else None)
    return table


def rows(model: ModelSummary) -> Iterator[Row]:
    """One for each scenario, and below each the stock runtime's on the original file."""
    sizes = [format_size(model.ort_bytes), "-" if model.adds_bytes is None else format_size(model.adds_bytes)]
    if not model.timings:
        yield Row(model.name, model.status, [*sizes, *_timings(None)])
    for number, each in enumerate(model.timings):
        label, blank = scenario_label(model.name, each.scenario), ["", ""]
        ours = [*(blank if number else sizes), *_timings(each.shipped.measurement)]
        yield Row(label, "" if number else model.status, ours)
        if each.stock and each.stock.measurement:
            original = blank if number else [format_size(model.original_bytes), ""]
            yield Row(label, each.stock_pace, [*original, *_timings(each.stock.measurement)], is_stock=True)


def _timings(measured: Measurement | None) -> list[str]:
    if not measured:
        return ["-"] * 4
    times, memory = (measured.latency.p50_ms, measured.latency.p95_ms, measured.load_ms), measured.peak_memory_bytes
    return [*map(format_ms, times), format_size(memory) if memory else "-"]
