"""Sums up the run: the files for people and programs, and the closing table."""

from rich.console import Console
from rich.text import Text

from ortsmith.bench.results import Benchmarks
from ortsmith.job import Job
from ortsmith.layout import clear_stamps
from ortsmith.publishing.ledger import Ledger
from ortsmith.report.markdown import render_markdown
from ortsmith.report.page import render_page
from ortsmith.report.recommended import recommend
from ortsmith.report.spreadsheet import render_csv
from ortsmith.report.summary import summarize
from ortsmith.report.table import print_summary


def run(job: Job) -> None:
    clear_stamps(job.done)
    layout = job.layout
    timings = [Benchmarks.read(layout.benchmarks(target)) for target in job.plan.targets]
    summary = summarize(layout, timings)
    with Ledger.of_reports(layout).replacing() as draft:
        summary.write(draft.at(layout.summary))
        draft.write_text(layout.report, render_page(summary, timings))
        draft.write_text(layout.markdown, render_markdown(summary, timings))
        draft.write_text(layout.spreadsheet, render_csv(timings))
        recommend(layout, timings).write(draft.at(layout.session_settings))
    console = Console()
    print_summary(summary, console)
    console.print(Text(f"\nReport: {layout.report}"), soft_wrap=True)
