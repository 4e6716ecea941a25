"""One run at a time in a folder, and none that would overwrite the user's files."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ortsmith import files, host
from ortsmith.errors import OrtsmithError
from ortsmith.layout import Layout
from ortsmith.publishing.damage import unlisted_outputs, unreadable_ledgers
from ortsmith.publishing.ledger import Ledger, in_the_way
from ortsmith.targets import TARGETS

_held: list[IO[str]] = []  # closing a file would free its lock


def refuse_overwriting(layout: Layout) -> None:
    """Snakemake deletes a job's outputs before the job can look at them, so this comes before any."""
    _refuse_inputs_among_results(layout)
    taken = [] if unreadable_ledgers(layout) else unlisted_outputs(layout)
    for ledger in (Ledger.of_reports(layout), *(Ledger.of_benchmarks(layout, each) for each in layout.plan.targets)):
        taken += ledger.edited()
    if taken:
        raise in_the_way(taken[0])


def _refuse_inputs_among_results(layout: Layout) -> None:
    folders = [layout.work, layout.own, layout.logs, layout.optimized_graphs, layout.operators, *layout.reports]
    folders += [layout.aar.parent, layout.symbols("any").parents[1], layout.benchmarks("any").parent]
    folders += [place for target in TARGETS for place in (layout.shipped(target).folder, layout.source(target))]
    places = {Path(os.path.realpath(place)): place for place in folders if os.path.lexists(place)}
    root = Path(os.path.realpath(layout.root))
    for where, path in _inputs(layout) if places else ():
        real = Path(os.path.realpath(path))
        around = (place for place in places if real.is_relative_to(root) and place.is_relative_to(real))
        if place := next((each for each in (real, *real.parents) if each in places), None) or next(around, None):
            raise OrtsmithError(f"{where}: ortsmith writes {places[place]}, so {path} is not safe. Move it elsewhere.")


def _inputs(layout: Layout) -> Iterator[tuple[str, Path]]:
    config = layout.plan.config
    for model in layout.plan.models.values():
        inside_download = ("path",) if model.settings.is_remote else None
        yield from ((model.where, path) for location, path in model.settings.paths() if location != inside_download)
    for location, path in config.paths():
        if location[0] not in ("models", "model_dirs"):
            yield ".".join(location), path
    yield "ORTSMITH_CACHE", layout.plan.cache.root
    for where, address in (("cache.shared", config.cache.shared), ("source.mirror", config.source.mirror)):
        if address and "://" not in (folder := address.removeprefix("file://")):
            yield where, Path(folder).expanduser()


def begin_run(layout: Layout) -> None:
    """Claims the folder until this process ends, however it ends, and clears what a killed run left."""
    _held.append(_open(layout, "run"))
    if not host.lock(_held[-1], wait=False):
        raise OrtsmithError(f"another run is using {layout.root.absolute()}. Wait for it to end, or stop it.")
    with _open(layout, "jobs") as jobs:
        if not host.lock(jobs, wait=False):
            print("Waiting for the jobs of an earlier run to end.", file=sys.stderr)
            host.lock(jobs)
    for path in (layout.errors, layout.drafts, *layout.work.rglob(".partial-*"), *layout.own.glob(".partial-*")):
        files.remove(path)


def begin_job(layout: Layout) -> None:
    """Jobs outlive a Snakemake that is killed alone, and the next run must not work beside them."""
    _held.append(_open(layout, "jobs"))
    host.lock(_held[-1], shared=True)


def _open(layout: Layout, name: str) -> IO[str]:
    layout.own.mkdir(parents=True, exist_ok=True)
    return (layout.own / f"{name}.lock").open("a+")
