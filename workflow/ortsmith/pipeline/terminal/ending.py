"""The last lines of a run."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ortsmith.pipeline import failures, reporting
from ortsmith.pipeline.terminal.screen import Screen
from ortsmith.plan.failure import Failure
from ortsmith.plan.results import Results


def after_success(results: Results, has_reported: bool) -> None:
    if has_reported:
        reporting.print_closing(results)


def after_failure(
    results: Results, screen: Screen, failed: Mapping[Path, str], others: Sequence[str], shows_logs: bool
) -> None:
    """`failed` has words for each failed job, by its log, in case it left none. `others` are Snakemake's errors."""
    found = [failures.read(results, log) or Failure(message=words, log=log) for log, words in failed.items()]
    if not found:
        screen.say("\n".join(others) or "The run was stopped before its end.", "red")
        return
    for failure in found if shows_logs else ():
        with suppress(OSError):
            if text := failures.log_before(failure):
                screen.say(f"\n{failure.log}:\n{text}", "dim")
    try:
        if not results.report_stamp.exists():
            reporting.write_failed(results, found)
        reporting.print_closing(results)
    except Exception as error:  # nothing may keep the failures from being printed
        screen.say(f"There is no report of this run: {error}", "yellow")
    for failure in {failure.message: failure for failure in found}.values():
        screen.say(str(failure), "red")
