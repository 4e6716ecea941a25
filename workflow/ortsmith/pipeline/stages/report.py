"""Sums up the run: the files for people and programs, and the closing table."""

import logging
import os

from ortsmith.base.errors import OrtsmithError
from ortsmith.evaluation.bench.timings import Benchmarks
from ortsmith.evaluation.report.recommended import recommend
from ortsmith.evaluation.report.spreadsheet import render_csv
from ortsmith.evaluation.report.summary import summarize
from ortsmith.pipeline.job import Job
from ortsmith.pipeline.publishing.ledger import Ledger
from ortsmith.pipeline.reporting import print_closing, write_summaries
from ortsmith.pipeline.terminal.messages import LISTENING
from ortsmith.plan.results import clear_stamps

SHOWN_PROBLEMS = 20
AGAIN = "`--forcerun benchmark_target` measures again."

log = logging.getLogger(__name__)


def report(job: Job) -> None:
    clear_stamps(job.done)
    results = job.results
    timings = [Benchmarks.read(results.benchmarks(target)) for target in job.plan.targets]
    summary = summarize(results, timings)
    with Ledger.of_reports(results).replacing() as draft:
        write_summaries(results, summary, timings, draft)
        draft.write_text(results.spreadsheet, render_csv(timings))
        recommend(results, timings).write(draft.at(results.session_settings))
    if LISTENING not in os.environ:  # else the run prints it, after every job
        print_closing(results)


def gate(job: Job) -> None:
    """Fails on a regression or a missing provider. A job of its own, as Snakemake deletes a failed job's report."""
    clear_stamps(job.done)
    timings = [Benchmarks.read(job.results.benchmarks(target)) for target in job.plan.targets]
    _require_providers(timings)
    if job.plan.config.benchmark.max_slowdown is not None:
        _refuse_regressions(job, timings)


def _require_providers(timings: list[Benchmarks]) -> None:
    missing = dict.fromkeys(
        f"{benchmarks.target} on {device.device}: {trial.provider}: {trial.failure}."
        for benchmarks in timings
        for device, _, trial in benchmarks.trials()
        if trial.unavailable and trial.provider in benchmarks.settings.provider
    )
    if missing:
        remedy = "Add it to `build.providers` and use a device that has it, or let `auto` fall back to the CPU."
        raise OrtsmithError("\n".join(["benchmark.provider names one that cannot be used:", *missing, remedy]))


def _refuse_regressions(job: Job, timings: list[Benchmarks]) -> None:
    trials = [trial for benchmarks in timings for _, _, trial in benchmarks.trials()]
    if not trials:
        reasons = "; ".join(f"{benchmarks.target}: {benchmarks.skipped}" for benchmarks in timings)
        raise OrtsmithError(
            f"benchmark.max_slowdown: nothing was timed, so nothing can be checked ({reasons}). {AGAIN}"
        )
    if problems := [f"{benchmarks.target}: {problem}" for benchmarks in timings for problem in benchmarks.problems]:
        heading = f"benchmark.max_slowdown: {len(problems)} of {len(trials)} benchmarks failed or became slower:"
        remedy = f"See {job.results.report}. {AGAIN} To accept new timings, run once without `max_slowdown`."
        raise OrtsmithError("\n".join([heading, *problems[:SHOWN_PROBLEMS], remedy]))
    compared = sum(trial.baseline is not None for trial in trials)
    if not compared and (version := job.plan.config.benchmark.baseline_version):
        raise OrtsmithError(
            f"benchmark.baseline_version: {job.results.history} has no timings of `{version}` for these devices and "
            "models. Restore the history, or benchmark that version first."
        )
    if compared:
        log.info("No regression in %d benchmarks.", compared)
    if compared < len(trials):
        log.warning("%d benchmarks have no baseline in %s yet.", len(trials) - compared, job.results.history)
