"""Removing results and work files that the plan no longer asks for."""

import re
from collections.abc import Collection

from ortsmith.base import files
from ortsmith.pipeline.publishing.ledger import Ledger
from ortsmith.plan.results import Results, clear_stamps
from ortsmith.tools.sources.prepare import is_fetched

KEYED = re.compile(r".*-[0-9a-f]{20}")


def withdraw_reports(results: Results) -> None:
    clear_stamps(results.report_stamp)
    clear_stamps(results.gate_stamp)
    Ledger.of_reports(results).withdraw()


def withdraw_measurements(results: Results, target: str) -> None:
    withdraw_reports(results)
    clear_stamps(results.benchmark_stamp(target))
    Ledger.of_benchmarks(results, target).withdraw()


def withdraw_shipped(results: Results, target: str) -> None:
    """A target's shipped files, and all that was measured on them."""
    clear_stamps(results.ship_stamp(target))
    clear_stamps(results.verify_stamp(target))
    withdraw_measurements(results, target)
    clear_stamps(results.bundle_stamp)
    Ledger.of_bundles(results).withdraw()
    Ledger.of_shipped(results, target).withdraw()


def withdraw_source(results: Results, target: str) -> None:
    """Copying the tree is slow, so one that a later job can complete loses only what makes it buildable."""
    Ledger.of_exclusion(results, target).withdraw()
    if target not in results.plan.targets or not is_fetched(results.plan):
        Ledger.of_source(results, target).withdraw()


def remove_target(results: Results, target: str) -> None:
    if Ledger.of_shipped(results, target).listed() or Ledger.of_benchmarks(results, target).listed():
        withdraw_shipped(results, target)
    withdraw_source(results, target)
    files.remove(results.runtimes(target))
    for step in ("ship", "verify", "benchmark"):
        files.remove(results.log(f"{step}/{target}"))


def keep_logs(results: Results, step: str, names: Collection[str]) -> None:
    """Removes a step's other logs that have a key in their name."""
    for path in results.log(f"{step}/any").parent.glob("*.log"):
        if KEYED.fullmatch(path.stem) and path.stem not in names:
            path.unlink()
