"""Fails the run on a regression or a missing provider. A job of its own, as Snakemake deletes a failed job's report."""

import logging

from ortsmith.bench.results import Benchmarks
from ortsmith.errors import OrtsmithError
from ortsmith.job import Job
from ortsmith.layout import clear_stamps

SHOWN_PROBLEMS = 20
AGAIN = "`--forcerun benchmark_target` measures again."

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    clear_stamps(job.done)
    timings = [Benchmarks.read(job.layout.benchmarks(target)) for target in job.plan.targets]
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
        remedy = f"See {job.layout.report}. {AGAIN} To accept new timings, run once without `max_slowdown`."
        raise OrtsmithError("\n".join([heading, *problems[:SHOWN_PROBLEMS], remedy]))
    compared = sum(trial.baseline is not None for trial in trials)
    if not compared and (version := job.plan.config.benchmark.baseline_version):
        raise OrtsmithError(
            f"benchmark.baseline_version: {job.layout.history} has no timings of `{version}` for these devices and "
            "models. Restore the history, or benchmark that version first."
        )
    if compared:
        log.info("No regression in %d benchmarks.", compared)
    if compared < len(trials):
        log.warning("%d benchmarks have no baseline in %s yet.", len(trials) - compared, job.layout.history)
