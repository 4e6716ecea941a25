"""Removing results and work files that the plan no longer asks for."""

import re
from collections.abc import Collection

from ortsmith import files
from ortsmith.folders import OPERATORS
from ortsmith.layout import Layout, clear_stamps
from ortsmith.publishing.ledger import Ledger
from ortsmith.sources.prepare import is_fetched
from ortsmith.targets import TARGETS

KEYED = re.compile(r".*-[0-9a-f]{20}")


def withdraw_shipped(layout: Layout, target: str) -> None:
    """A target's shipped files, and all that was measured on them."""
    stamps = (layout.ship_stamp, layout.verify_stamp, layout.benchmark_stamp)
    for stamp in (*(of(target) for of in stamps), layout.report_stamp, layout.gate_stamp):
        clear_stamps(stamp)
    for path in (layout.benchmarks(target), *layout.reports):
        files.remove(path)
    Ledger.of_shipped(layout, target).replace([])
    if TARGETS[target].system == "android":
        clear_stamps(layout.aar_stamp)
        Ledger.of_aar(layout).replace([])


def withdraw_source(layout: Layout, target: str) -> None:
    """Copying the tree is slow, so one that a later job can rewrite loses only what makes it buildable."""
    tree = layout.source(target)
    if not layout.source_stamps(target).exists():
        return  # not ours
    files.keep_only(layout.source_stamps(target), ())
    if target in layout.plan.targets and is_fetched(layout.plan):
        for name in (OPERATORS, "build-reduced.sh"):
            files.remove(tree / name)
        return
    for marker in tree.glob(".source-*"):  # first, so that a half-removed tree is never taken for a whole one
        marker.unlink()
    files.keep_only(tree, [layout.source_stamps(target).name])
    files.remove(tree)


def remove_target(layout: Layout, target: str) -> None:
    if Ledger.of_shipped(layout, target).files():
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
