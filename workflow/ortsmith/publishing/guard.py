"""One run at a time in a folder, and none that would overwrite the user's files."""

import os
import sys
from pathlib import Path
from typing import IO

from ortsmith import files, host
from ortsmith.errors import OrtsmithError
from ortsmith.layout import Layout

_held: list[IO[str]] = []  # closing a file would free its lock


def refuse_overwriting(layout: Layout) -> None:
    graphs = layout.optimized_graphs.resolve()
    for model in layout.plan.models.values():
        path = model.settings.path
        if path and not model.settings.is_remote and path.resolve().is_relative_to(graphs):
            raise OrtsmithError(f"{model.where}: {path} is where ortsmith writes its graphs. Copy the model elsewhere.")
    if layout.ledgers.exists() or layout.work.exists():
        return
    outputs = [layout.operators, *layout.reports, *map(layout.optimized, layout.plan.models)]
    outputs += [layout.aar, layout.jni_libs] if "aar" in layout.plan.config.build.formats else []
    for target in layout.plan.targets:
        outputs += [*layout.shipped_files(target), layout.shipped(target).manifest]
        outputs += [layout.benchmarks(target), layout.source(target)]
    if taken := next(filter(os.path.lexists, outputs), None):
        raise OrtsmithError(f"{taken} would be overwritten, and no run in this folder made it. Move or delete it.")


def begin_run(layout: Layout) -> None:
    """Claims the folder until this process ends, however it ends, and clears what a killed run left."""
    _held.append(_open(layout, "run"))
    if not host.lock(_held[-1], wait=False):
        raise OrtsmithError(f"another run is using {layout.root.absolute()}. Wait for it to end, or stop it.")
    with _open(layout, "jobs") as jobs:
        if not host.lock(jobs, wait=False):
            print("Waiting for the jobs of an earlier run to end.", file=sys.stderr)
            host.lock(jobs)
    files.remove(layout.errors)
    for folder, folders, names in os.walk(layout.root):
        for name in (*folders, *names):
            if name.startswith(".partial-"):
                files.remove(Path(folder, name))
        folders[:] = [name for name in folders if Path(folder, name) != layout.source_trees]


def begin_job(layout: Layout) -> None:
    """Jobs outlive a Snakemake that is killed alone, and the next run must not work beside them."""
    _held.append(_open(layout, "jobs"))
    host.lock(_held[-1], shared=True)


def _open(layout: Layout, name: str) -> IO[str]:
    layout.ledgers.mkdir(parents=True, exist_ok=True)
    return (layout.ledgers / f"{name}.lock").open("a+")
