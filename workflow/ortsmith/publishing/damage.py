"""Finding what Snakemake would take for done, though it was edited, damaged or lost. Nothing here changes a result."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ortsmith import seals
from ortsmith.layout import Layout
from ortsmith.models.batches import batches_of
from ortsmith.models.data_pin import locked_data
from ortsmith.outcomes import ConvertedModel, Runtime
from ortsmith.plan import PlannedModel
from ortsmith.publishing.ledger import Ledger
from ortsmith.sources.identity import is_locked_release
from ortsmith.sources.tree import NOTICES
from ortsmith.targets import TARGETS
from ortsmith.tuning.schedule import is_outdated, needs_search


def void_stamps(layout: Layout) -> set[Path]:
    """The outputs of the jobs that must run again."""
    void = {*_void_models(layout), *_void_libraries(layout)}
    if void:
        void |= {layout.requirements, *map(layout.ship_stamp, layout.plan.targets)}
    for batch in batches_of(layout.plan):
        records = [layout.conversion(model).record for model in batch.models]
        if layout.batch_stamp(batch.id).exists() and any(each in void or not each.exists() for each in records):
            void.add(layout.batch_stamp(batch.id))
    for target in layout.plan.targets:
        stamps = [stamp for kind in ("built", "restored") for stamp in layout.runtimes(target).glob(f"*.{kind}")]
        broken = [stamp for stamp in stamps if not _is_sound_runtime(layout, target, stamp.stem)]
        if broken or (not stamps and layout.ship_stamp(target).exists()):
            void |= {*broken, layout.ship_stamp(target)}
    for stamp, ledger in restorable_ledgers(layout).items():
        if not ledger.is_whole() if stamp.exists() else ledger.edited():
            void.add(stamp)
    if unreadable_ledgers(layout):
        void |= restorable_ledgers(layout).keys()
    return void


def restorable_ledgers(layout: Layout) -> dict[Path, Ledger]:
    """By the stamp of the job that writes their files."""
    return {
        layout.publish_stamp: Ledger.of_graphs(layout),
        layout.requirements: Ledger.of_operators(layout),
        **{layout.ship_stamp(target): Ledger.of_shipped(layout, target) for target in layout.plan.targets},
        layout.aar_stamp: Ledger.of_aar(layout),
    }


def _void_models(layout: Layout) -> Iterator[Path]:
    for model in layout.plan.models.values():
        conversion, training = layout.conversion(model), layout.training(model)
        if conversion.record.exists() and not _is_sound_conversion(layout, model):
            yield conversion.record
        if model.settings.auto and layout.tune_stamp(model).exists() and needs_search(model, layout):
            yield layout.tune_stamp(model)
        if model.training_key and training.record.exists() and not seals.is_intact(training.folder):
            yield training.record


def _is_sound_conversion(layout: Layout, model: PlannedModel) -> bool:
    conversion = layout.conversion(model)
    if not seals.is_intact(conversion.folder) or is_outdated(model, layout):
        return False
    locked = locked_data(model.settings, layout.plan.lock_file)
    return not locked or locked == ConvertedModel.read(conversion.record).data_sha256


def _void_libraries(layout: Layout) -> Iterator[Path]:
    stamps = (layout.custom_stamp(target, key) for target, key in layout.plan.custom_keys.items())
    return (stamp for stamp in stamps if stamp.exists() and not seals.is_intact(stamp.parent))


def _is_sound_runtime(layout: Layout, target: str, key: str) -> bool:
    runtime = layout.runtime(target, key)
    if not seals.is_intact(runtime.folder):
        return False
    return is_locked_release(layout.plan, lambda: Runtime.read(runtime.record).source)


def unreadable_ledgers(layout: Layout) -> list[Ledger]:
    """Those that are damaged in both copies, or that an earlier ortsmith wrote."""
    names = {path.stem for folder in layout.ledgers for path in folder.glob("[!.]*.json")}
    ledgers = (Ledger(layout, name) for name in sorted(names))
    # A source tree's is long, and no run depends on it.
    used = (ledger for ledger in ledgers if not ledger.name.startswith("source-"))
    return [ledger for ledger in used if all(seals.read_json(record) is None for record in ledger.records)]


def unlisted_outputs(layout: Layout) -> list[Path]:
    """The files that stand where the plan is known to write, and that no ledger lists."""
    plan = layout.plan
    outputs = [
        (Ledger.of_graphs(layout), list(map(layout.optimized, plan.models))),
        (Ledger.of_operators(layout), [layout.operators]),
        (Ledger.of_reports(layout), layout.reports),
        (Ledger.of_aar(layout), [layout.aar] if "aar" in plan.config.build.formats else []),
    ]
    for target in plan.targets:
        shipped = layout.shipped(target)
        others = (shipped.manifest, layout.symbols(target), *map(shipped.folder.joinpath, NOTICES))
        outputs.append((Ledger.of_shipped(layout, target), [*layout.shipped_files(target), *others]))
        outputs.append((Ledger.of_benchmarks(layout, target), [layout.benchmarks(target)]))
    unlisted = []
    for ledger, paths in outputs:
        listed = set(ledger.files())
        unlisted += [path for path in paths if path not in listed and os.path.lexists(path)]
    return unlisted


def doubtful_files(layout: Layout) -> list[Path]:
    """With a ledger unreadable, all that may be ours, and that would otherwise stay or be in the way."""
    found = unlisted_outputs(layout)
    for record in (ledger.records[0] for ledger in unreadable_ledgers(layout)):
        with suppress(OSError, ValueError, TypeError):
            found += [layout.root / name for name in json.loads(record.read_bytes())]  # a plain list, up to 0.2
    trees = (target for target in TARGETS if layout.source_stamps(target).exists())
    found += [layout.source(target) for target in trees if not Ledger.of_source(layout, target).listed()]
    return list(dict.fromkeys(found))
