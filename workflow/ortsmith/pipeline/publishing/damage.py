"""Finding what Snakemake would take for done, though it was edited, damaged or lost. Nothing here changes a result."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ortsmith.base import seals
from ortsmith.config.targets import TARGETS
from ortsmith.formats.shipping import bundles, shipped_outputs
from ortsmith.models.origin.data_pin import locked_data
from ortsmith.pipeline.batches import batches_of
from ortsmith.pipeline.publishing.ledger import Ledger
from ortsmith.plan.choices import is_outdated, needs_search
from ortsmith.plan.conversion import ConvertedModel
from ortsmith.plan.plan import PlannedModel
from ortsmith.plan.results import Results
from ortsmith.plan.runtime import Runtime
from ortsmith.tools.sources.identity import is_locked_release
from ortsmith.tools.sources.tree import NOTICES


def void_stamps(results: Results) -> set[Path]:
    """The outputs of the jobs that must run again."""
    void = {*_void_models(results), *_void_libraries(results)}
    if void:
        void |= {results.requirements, *map(results.ship_stamp, results.plan.targets)}
    for batch in batches_of(results.plan):
        records = [results.conversion(model).record for model in batch.models]
        if results.batch_stamp(batch.id).exists() and any(each in void or not each.exists() for each in records):
            void.add(results.batch_stamp(batch.id))
    for target in results.plan.targets:
        stamps = [stamp for kind in ("built", "restored") for stamp in results.runtimes(target).glob(f"*.{kind}")]
        broken = [stamp for stamp in stamps if not _is_sound_runtime(results, target, stamp.stem)]
        if broken or (not stamps and results.ship_stamp(target).exists()):
            void |= {*broken, results.ship_stamp(target)}
    for stamp, ledger in restorable_ledgers(results).items():
        if not ledger.is_whole() if stamp.exists() else ledger.edited():
            void.add(stamp)
    if unreadable_ledgers(results):
        void |= restorable_ledgers(results).keys()
    return void


def restorable_ledgers(results: Results) -> dict[Path, Ledger]:
    """By the stamp of the job that writes their files."""
    return {
        results.publish_stamp: Ledger.of_graphs(results),
        results.requirements: Ledger.of_operators(results),
        **{results.ship_stamp(target): Ledger.of_shipped(results, target) for target in results.plan.targets},
        results.bundle_stamp: Ledger.of_bundles(results),
    }


def _void_models(results: Results) -> Iterator[Path]:
    for model in results.plan.models.values():
        conversion, training = results.conversion(model), results.training(model)
        if conversion.record.exists() and not _is_sound_conversion(results, model):
            yield conversion.record
        if model.settings.auto and results.tune_stamp(model).exists() and needs_search(model, results):
            yield results.tune_stamp(model)
        if model.training_key and training.record.exists() and not seals.is_intact(training.folder):
            yield training.record


def _is_sound_conversion(results: Results, model: PlannedModel) -> bool:
    conversion = results.conversion(model)
    if not seals.is_intact(conversion.folder) or is_outdated(model, results):
        return False
    locked = locked_data(model.settings, results.plan.lock_file)
    return not locked or locked == ConvertedModel.read(conversion.record).data_sha256


def _void_libraries(results: Results) -> Iterator[Path]:
    stamps = (results.custom_stamp(target, key) for target, key in results.plan.custom_keys.items())
    return (stamp for stamp in stamps if stamp.exists() and not seals.is_intact(stamp.parent))


def _is_sound_runtime(results: Results, target: str, key: str) -> bool:
    runtime = results.runtime(target, key)
    if not seals.is_intact(runtime.folder):
        return False
    return is_locked_release(results.plan, lambda: Runtime.read(runtime.record).source)


def unreadable_ledgers(results: Results) -> list[Ledger]:
    """Those that are damaged in both copies, or that an earlier ortsmith wrote."""
    names = {path.stem for folder in results.ledgers for path in folder.glob("[!.]*.json")}
    ledgers = (Ledger(results, name) for name in sorted(names))
    # A source tree's is long, and no run depends on it.
    used = (ledger for ledger in ledgers if not ledger.name.startswith("source-"))
    return [ledger for ledger in used if all(seals.read_json(record) is None for record in ledger.records)]


def unlisted_outputs(results: Results) -> list[Path]:
    """The files that stand where the plan is known to write, and that no ledger lists."""
    plan = results.plan
    outputs = [
        (Ledger.of_graphs(results), list(map(results.optimized, plan.models))),
        (Ledger.of_operators(results), [results.operators]),
        (Ledger.of_reports(results), results.reports),
        (Ledger.of_bundles(results), bundles(results)),
    ]
    for target in plan.targets:
        shipped = results.shipped(target)
        others = (shipped.manifest, shipped.readme, results.symbols(target), *map(shipped.folder.joinpath, NOTICES))
        outputs.append((Ledger.of_shipped(results, target), [*shipped_outputs(results, target), *others]))
        outputs.append((Ledger.of_benchmarks(results, target), [results.benchmarks(target)]))
    unlisted = []
    for ledger, paths in outputs:
        listed = set(ledger.files())
        unlisted += [path for path in paths if path not in listed and os.path.lexists(path)]
    return unlisted


def doubtful_files(results: Results) -> list[Path]:
    """With a ledger unreadable, all that may be ours, and that would otherwise stay or be in the way."""
    found = unlisted_outputs(results)
    for record in (ledger.records[0] for ledger in unreadable_ledgers(results)):
        with suppress(OSError, ValueError, TypeError):
            found += [results.root / name for name in json.loads(record.read_bytes())]  # a plain list, up to 0.2
    trees = (target for target in TARGETS if results.source_stamps(target).exists())
    found += [results.source(target) for target in trees if not Ledger.of_source(results, target).listed()]
    return list(dict.fromkeys(found))
