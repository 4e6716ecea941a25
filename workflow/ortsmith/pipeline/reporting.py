"""Writing and printing the reports, whether the run succeeded or not."""

import re
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text

from ortsmith.evaluation.bench.timings import Benchmarks
from ortsmith.evaluation.report.failed import FailedRun, ModelState
from ortsmith.evaluation.report.markdown import render_markdown
from ortsmith.evaluation.report.page import render_page
from ortsmith.evaluation.report.summary import Summary, summarize
from ortsmith.evaluation.report.table import print_summary
from ortsmith.formats.registry import formats_of
from ortsmith.pipeline.publishing.ledger import Ledger
from ortsmith.plan.failure import Failure
from ortsmith.plan.manifest import Manifest
from ortsmith.plan.plan import PlannedModel
from ortsmith.plan.results import Draft, Results, clear_stamps


def write_summaries(results: Results, summary: Summary, timings: Sequence[Benchmarks], draft: Draft) -> None:
    summary.write(draft.at(results.summary))
    draft.write_text(results.report, render_page(summary, timings))
    draft.write_text(results.markdown, render_markdown(summary, timings))


def print_closing(results: Results) -> None:
    console = Console()
    print_summary(summary := Summary.read(results.summary), console)
    if failed := summary.failed:
        console.print(Text(f"\n{failed.warning} {failed.tally}".rstrip(), "bold"), soft_wrap=True)
    console.print(Text(f"\nReport: {results.report}"), soft_wrap=True)


def write_failed(results: Results, failures: Sequence[Failure]) -> None:
    """Shows only what was made for this plan, so an earlier run's verdict never stands in for a missing one."""
    plan = results.plan
    shipped = [target for target in plan.targets if results.ship_stamp(target).exists()]
    timings = [
        Benchmarks.read(results.benchmarks(target))
        if results.benchmark_stamp(target).exists()
        else Benchmarks(target=target, settings=plan.config.benchmark, skipped="the run failed", devices=())
        for target in shipped
    ]
    states = {slug: _state(results, model, failures) for slug, model in plan.models.items()}
    causes = "\n".join(state.cause for state in states.values() if state.cause)
    failed = FailedRun(
        errors=tuple(dict.fromkeys(each.message for each in failures if not _is_within(each.message, causes))),
        unbuilt=tuple(target for target in plan.targets if target not in shipped),
        models={} if shipped else states,
    )
    _withdraw_unfit_bundles(results, shipped)
    clear_stamps(results.report_stamp)  # or undoing the bad change would leave this report standing
    with Ledger.of_reports(results).amending() as draft:
        write_summaries(results, summarize(results, timings).model_copy(update={"failed": failed}), timings, draft)


def _withdraw_unfit_bundles(results: Results, shipped: Sequence[str]) -> None:
    """An archive carries no verdict, and Gradle would take it unasked."""
    bundled = (
        name for name in shipped if any(each.bundles(results) for each in formats_of(results.plan.targets[name]))
    )
    if any(Manifest.read(results.shipped(name).manifest).verification.status == "failed" for name in bundled):
        clear_stamps(results.bundle_stamp)
        Ledger.of_bundles(results).withdraw()


def _is_within(message: str, causes: str) -> bool:
    return set(message.splitlines()) <= set(causes.splitlines())


def _state(results: Results, model: PlannedModel, failures: Sequence[Failure]) -> ModelState:
    is_converted = results.conversion(model).record.exists()
    causes = [failure.message for failure in failures if failure.wildcard == model.id]
    if not is_converted:
        shared = (failure for failure in failures if failure.stage in ("convert_batch", "tune"))
        causes += [part for failure in shared for part in _parts_about(model, failure.message, results)]
    if causes:
        return ModelState(name=model.name, status="failed", cause="\n".join(causes))
    return ModelState(name=model.name, status="converted" if is_converted else "not run")


def _parts_about(model: PlannedModel, message: str, results: Results) -> Iterator[str]:
    """A job for several models starts the words on each with its place in the config."""
    places = sorted((each.where for each in results.plan.models.values()), key=len, reverse=True)
    starts = list(re.finditer(f"^({'|'.join(map(re.escape, places))})[:.]", message, re.MULTILINE))
    for start, end in zip(starts, [*(each.start() for each in starts[1:]), len(message)], strict=False):
        if start[1] == model.where:
            yield message[start.start() : end].rstrip()
