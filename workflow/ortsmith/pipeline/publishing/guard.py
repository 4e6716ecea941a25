"""One run at a time in a folder, and none that would overwrite the user's files."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from ortsmith.base import files, locks
from ortsmith.base.errors import OrtsmithError
from ortsmith.config.targets import TARGETS
from ortsmith.formats.registry import FORMATS
from ortsmith.pipeline.publishing.damage import unlisted_outputs, unreadable_ledgers
from ortsmith.pipeline.publishing.ledger import Ledger, in_the_way
from ortsmith.plan.results import Results

_held = ExitStack()  # until the process ends


def refuse_overwriting(results: Results) -> None:
    """Snakemake deletes a job's outputs before the job can look at them, so this comes before any."""
    _refuse_inputs_among_results(results)
    taken = [] if unreadable_ledgers(results) else unlisted_outputs(results)
    for ledger in (Ledger.of_reports(results), *(Ledger.of_benchmarks(results, each) for each in results.plan.targets)):
        taken += ledger.edited()
    if taken:
        raise in_the_way(taken[0])


def _refuse_inputs_among_results(results: Results) -> None:
    folders = [results.work, results.own, results.logs, results.optimized_graphs, results.operators, *results.reports]
    folders += [path.parent for each in FORMATS.values() for path in each.bundles(results)]
    folders += [results.symbols("any").parents[1], results.benchmarks("any").parent]
    folders += [place for target in TARGETS for place in (results.shipped(target).folder, results.source(target))]
    places = {Path(os.path.realpath(place)): place for place in folders if os.path.lexists(place)}
    root = Path(os.path.realpath(results.root))
    for where, path in _inputs(results) if places else ():
        real = Path(os.path.realpath(path))
        around = (place for place in places if real.is_relative_to(root) and place.is_relative_to(real))
        if place := next((each for each in (real, *real.parents) if each in places), None) or next(around, None):
            raise OrtsmithError(f"{where}: ortsmith writes {places[place]}, so {path} is not safe. Move it elsewhere.")


def _inputs(results: Results) -> Iterator[tuple[str, Path]]:
    config = results.plan.config
    for model in results.plan.models.values():
        inside_download = ("path",) if model.settings.is_remote else None
        yield from ((model.where, path) for location, path in model.settings.paths() if location != inside_download)
    for location, path in config.paths():
        if location[0] not in ("models", "model_dirs"):
            yield ".".join(location), path
    yield "ORTSMITH_CACHE", results.plan.cache.root
    for where, address in (("cache.shared", config.cache.shared), ("source.mirror", config.source.mirror)):
        if address and "://" not in (folder := address.removeprefix("file://")):
            yield where, Path(folder).expanduser()


def begin_run(results: Results) -> None:
    """Claims the folder until this process ends, however it ends, and clears what a killed run left."""
    try:
        _held.enter_context(locks.locked(results.own / "run", wait=False))
    except TimeoutError:
        raise OrtsmithError(
            f"another run is using {results.root.absolute()}. Wait for it to end, or stop it."
        ) from None
    waiting = partial(print, "Waiting for the jobs of an earlier run to end.", file=sys.stderr)
    with locks.locked(results.own / "jobs", on_wait=waiting):
        pass
    partial_files = [*results.work.rglob(".partial-*"), *results.own.glob(".partial-*")]
    for path in (results.errors, results.messages, results.drafts, *partial_files):
        files.remove(path)


def begin_job(results: Results) -> None:
    """Jobs outlive a Snakemake that is killed alone, and the next run must not work beside them."""
    _held.enter_context(locks.locked(results.own / "jobs", shared=True))
