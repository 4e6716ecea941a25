"""Bytes against the upstream recipe, for each workload, target and setting of `exceptions`."""

import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from benchmarks import latency
from benchmarks.project import Project, Recipe, portable
from benchmarks.workloads import DEFAULT, TEXT, VAD, VISION

WORKLOADS = {"vision": VISION, "vision-and-vad": VISION | VAD, "text": TEXT, "default": DEFAULT}
TARGETS = ("linux-x86_64", "linux-aarch64")


def run(work: Path, cases: str) -> Iterator[dict[str, object]]:
    """A case is named like `text linux-aarch64 exceptions` or `trimmed linux-x86_64 none all-switches`."""
    for target, exceptions, name, all_switches in product(
        TARGETS, (False, True), [*WORKLOADS, "trimmed"], (False, True)
    ):
        words = [name, target, "exceptions" if exceptions else "none"]
        case = " ".join(words + ["all-switches"] * all_switches)
        if not re.search(cases, case):
            continue
        project = Project(work / "-".join(words), target, exceptions, trim=() if name in WORKLOADS else ("all",))
        project.configure(WORKLOADS.get(name) or portable(VISION))
        project.run("verify")
        recipe = Recipe(project, work, all_switches)
        if not recipe.library.exists():  # so a run that was stopped goes on where it was
            recipe.build()
        yield latency.sizes_and_latencies(case, project, recipe)
