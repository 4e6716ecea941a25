"""Publishes the optimized graphs, and withdraws every result that was made for another plan.

All later steps wait for it. It waits for the conversions, so a bad model costs no earlier result.
"""

from ortsmith import files
from ortsmith.job import Job
from ortsmith.layout import Layout, clear_stamps
from ortsmith.models.batches import batches_of
from ortsmith.publishing import outdated
from ortsmith.publishing.ledger import Ledger


def run(job: Job) -> None:
    clear_stamps(job.done)
    layout = job.layout
    copies = {
        layout.optimized_graphs / source.name: source
        for model in job.plan.models.values()
        for source in layout.conversion(model).optimized.iterdir()
    }
    ledger = Ledger.of_graphs(layout)
    _withdraw(layout, lost_a_model=any(path not in copies for path in ledger.files()))
    with ledger.replacing() as draft:
        for destination, source in copies.items():
            draft.copy(source, destination)

    ids = {model.id for model in job.plan.models.values()}
    files.keep_only(layout.conversions, ids)
    files.keep_only(layout.stamp("download", "any").parent, ids)
    files.keep_only(layout.trainings, [model.id for model in job.plan.trained])
    outdated.keep_logs(layout, "training", [f"{model.id}-{model.training_key}" for model in job.plan.trained])
    outdated.keep_logs(layout, "custom", [f"{target}-{key}" for target, key in job.plan.custom_keys.items()])
    batches = {batch.id for batch in batches_of(job.plan)}
    files.keep_only(layout.batch_stamp("any").parent, batches)
    for step in ("convert", "download"):
        outdated.keep_logs(layout, step, ids | batches)


def _withdraw(layout: Layout, lost_a_model: bool) -> None:
    if not layout.requirements.exists():
        Ledger.of_operators(layout).withdraw()
    for target in layout.dropped_targets:
        outdated.remove_target(layout, target)
    for target in layout.plan.targets:
        if not layout.ship_stamp(target).exists():
            outdated.withdraw_shipped(layout, target)
        if lost_a_model:
            outdated.withdraw_source(layout, target)
