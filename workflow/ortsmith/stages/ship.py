"""Fills one target's shipped folder."""

from dataclasses import replace

from ortsmith import files
from ortsmith.errors import OrtsmithError
from ortsmith.formats.shipping import Contents
from ortsmith.job import Job
from ortsmith.manifest import describe_shipped
from ortsmith.outcomes import Runtime
from ortsmith.publishing.ledger import Ledger
from ortsmith.publishing.outdated import withdraw_shipped
from ortsmith.sources.identity import lock_release

LARGEST_SHOWN = 5


def run(job: Job) -> None:
    layout, target = job.layout, job.subject
    key = job.runtime_key
    source = layout.runtime(target, key)
    runtime = Runtime.read(source.record)
    shipped = layout.shipped(target)
    withdraw_shipped(layout, target)
    files.keep_only(layout.runtimes(target), [key, *(stamp.name for stamp in layout.runtime_stamps(target, key))])
    _check_size(job, runtime)

    lock_release(job.plan, runtime.source)
    with Ledger.of_shipped(layout, target).replacing() as draft:
        for destination, path in layout.attachments(target).items():
            draft.copy(path, destination)
        for model in job.plan.models.values():
            draft.copy(layout.conversion(model).ort(model.edition(job.target.target)), shipped.model(model.slug))
        Contents.of(job, source, runtime).write(draft)
        draft.write_text(shipped.operators, job.requirement.operators)
        describe_shipped(job, replace(shipped, folder=draft.at(shipped.folder))).write(draft.at(shipped.manifest))


def _check_size(job: Job, runtime: Runtime) -> None:
    limit = job.plan.config.build.max_size
    if limit is None or runtime.sizes.stripped <= limit:
        return
    largest = sorted(runtime.sizes.components.items(), key=lambda part: -part[1])[:LARGEST_SHOWN]
    parts = "".join(f"  {size:>9,}  {name}\n" for name, size in largest)
    raise OrtsmithError(
        f"build.max_size: the {job.subject} library has {runtime.sizes.stripped:,} bytes, over the limit of "
        f"{limit:,}. Its largest parts:\n{parts}`ortsmith explain` shows what each model and operator adds."
    )
