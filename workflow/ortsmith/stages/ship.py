"""Fills one target's shipped folder."""

from ortsmith import files
from ortsmith.errors import OrtsmithError
from ortsmith.formats.shipping import Contents
from ortsmith.job import Job
from ortsmith.manifest import describe_shipped
from ortsmith.outcomes import Runtime
from ortsmith.publishing.ledger import Ledger
from ortsmith.publishing.outdated import withdraw_shipped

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

    contents = Contents.of(job, source, runtime)
    copies = contents.copies | layout.attachments(target)
    for model in job.plan.models.values():
        copies[shipped.model(model.slug)] = layout.conversion(model).ort(model.edition(job.target.target))
    Ledger.of_shipped(layout, target).replace([*copies, *contents.generated, shipped.operators, shipped.manifest])
    for destination, path in copies.items():
        files.copy(path, destination)
    contents.generate()
    files.write_text(shipped.operators, job.requirement.operators)
    describe_shipped(job).write(shipped.manifest)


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
