"""Removing results and work files that the plan no longer asks for."""

import re
from collections.abc import Collection

from ortsmith import files
from ortsmith.layout import Layout, clear_stamps
from ortsmith.publishing.ledger import Ledger
from ortsmith.sources.prepare import is_fetched
from ortsmith.targets import TARGETS

KEYED = re.compile(r".*-[0-9a-f]{20}")


def withdraw_reports(layout: Layout) -> None:
    clear_stamps(layout.report_stamp)
    clear_stamps(layout.gate_stamp)
    Ledger.of_reports(layout).withdraw()


def withdraw_measurements(layout: Layout, target: str) -> None:
    withdraw_reports(layout)
    clear_stamps(layout.benchmark_stamp(target))
    Ledger.of_benchmarks(layout, target).withdraw()


def withdraw_shipped(layout: Layout, target: str) -> None:
    """A target's shipped files, and all that was measured on them."""
    clear_stamps(layout.ship_stamp(target))
    clear_stamps(layout.verify_stamp(target))
    withdraw_measurements(layout, target)
    Ledger.of_shipped(layout, target).withdraw()
    if TARGETS[target].system == "android":
        clear_stamps(layout.aar_stamp)
        Ledger.of_aar(layout).withdraw()


def withdraw_source(layout: Layout, target: str) -> None:
    """Copying the tree is slow, so one that a later job can complete loses only what makes it buildable."""
    Ledger.of_exclusion(layout, target).withdraw()
    if target not in layout.plan.targets or not is_fetched(layout.plan):
        Ledger.of_source(layout, target).withdraw()


def remove_target(layout: Layout, target: str) -> None:
    if Ledger.of_shipped(layout, target).listed() or Ledger.of_benchmarks(layout, target).listed():
        withdraw_shipped(layout, target)
    withdraw_source(layout, target)
    files.remove(layout.runtimes(target))
    for step in ("ship", "verify", "benchmark"):
        files.remove(layout.log(f"{step}/{target}"))


def keep_logs(layout: Layout, step: str, names: Collection[str]) -> None:
    """Removes a step's other logs that have a key in their name."""
    for path in layout.log(f"{step}/any").parent.glob("*.log"):
        if KEYED.fullmatch(path.stem) and path.stem not in names:
            path.unlink()
