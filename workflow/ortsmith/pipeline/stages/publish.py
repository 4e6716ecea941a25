"""Publishes the optimized graphs, and withdraws every result that was made for another plan.

All later steps wait for it. It waits for the conversions, so a bad model costs no earlier result.
"""

import logging

from ortsmith.base import files
from ortsmith.pipeline.batches import batches_of
from ortsmith.pipeline.job import Job
from ortsmith.pipeline.publishing import damage, outdated
from ortsmith.pipeline.publishing.ledger import Ledger, set_aside
from ortsmith.plan.results import Results, clear_stamps

log = logging.getLogger(__name__)


def publish(job: Job) -> None:
    clear_stamps(job.done)
    results = job.results
    copies = {
        results.optimized_graphs / source.name: source
        for model in job.plan.models.values()
        for source in results.conversion(model).optimized.iterdir()
    }
    ledger = Ledger.of_graphs(results)
    _withdraw(results, lost_a_model=any(path not in copies for path in ledger.files()))
    with ledger.replacing() as draft:
        for destination, source in copies.items():
            draft.share(source, destination)

    ids = {model.id for model in job.plan.models.values()}
    files.keep_only(results.conversions, ids)
    files.keep_only(results.stamp("download", "any").parent, ids)
    files.keep_only(results.trainings, [model.id for model in job.plan.trained])
    outdated.keep_logs(results, "training", [f"{model.id}-{model.training_key}" for model in job.plan.trained])
    outdated.keep_logs(results, "custom", [f"{target}-{key}" for target, key in job.plan.custom_keys.items()])
    batches = {batch.id for batch in batches_of(job.plan)}
    files.keep_only(results.batch_stamp("any").parent, batches)
    for step in ("convert", "download"):
        outdated.keep_logs(results, step, ids | batches)


def _withdraw(results: Results, lost_a_model: bool) -> None:
    if not results.requirements.exists():
        Ledger.of_operators(results).withdraw()
    for target in results.dropped_targets:
        outdated.remove_target(results, target)
    for target in results.plan.targets:
        if not results.ship_stamp(target).exists():
            outdated.withdraw_shipped(results, target)
        if lost_a_model:
            outdated.withdraw_source(results, target)


def mend(job: Job) -> None:
    """Clears the way for the jobs that make edited, damaged or lost files again."""
    clear_stamps(job.done)
    results = job.results
    void = damage.void_stamps(results)
    if unreadable := damage.unreadable_ledgers(results):
        set_aside(results, damage.doubtful_files(results), "no readable record says that ortsmith wrote it")
        for record in (record for ledger in unreadable for record in ledger.records):
            files.remove(record)
    for stamp, ledger in damage.restorable_ledgers(results).items():
        if stamp in void and not ledger.is_whole():
            if ledger.name in results.plan.targets:
                outdated.withdraw_shipped(results, ledger.name)
            ledger.withdraw()
    for stamp in sorted(void):
        log.debug("Void: %s", stamp)
        files.remove(stamp)
