"""Sums up the run: `summary.json`, `report.html` and the closing table."""

from rich.console import Console
from rich.text import Text

from ortsmith import files
from ortsmith.job import Job
from ortsmith.layout import clear_stamps
from ortsmith.report.page import render_page
from ortsmith.report.summary import summarize
from ortsmith.report.table import print_summary


def run(job: Job) -> None:
    clear_stamps(job.done)
    layout = job.layout
    summary = summarize(layout)
    summary.write(layout.summary)
    files.write_text(layout.report, render_page(summary))
    console = Console()
    print_summary(summary, console)
    console.print(Text(f"\nReport: {layout.report}"), soft_wrap=True)
