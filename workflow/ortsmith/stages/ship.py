"""Fills one target's shipped folder, and removes results that the config no longer asks for."""

import shutil

from ortsmith import files
from ortsmith.errors import OrtsmithError
from ortsmith.job import Job
from ortsmith.layout import LIBRARY, Layout, clear_stamps
from ortsmith.manifest import describe_shipped
from ortsmith.outcomes import Runtime
from ortsmith.sources.prepare import is_fetched
from ortsmith.targets import TARGETS

LARGEST_SHOWN = 5


def run(job: Job) -> None:
    layout, target = job.layout, job.subject
    key = job.runtime_key
    source = layout.runtime(target, key)
    runtime = Runtime.read(source.record)
    shipped = layout.shipped(target)
    clear_stamps(job.done)
    clear_stamps(layout.verify_stamp(target))
    _remove_outdated(layout, target, key)
    _check_size(job, runtime)

    shutil.copytree(source.shipped, shipped.folder)
    if runtime.soname != LIBRARY:  # the name that a linked program asks the loader for
        shipped.library.with_name(runtime.soname).symlink_to(LIBRARY)
    files.copy(source.symbols, layout.symbols(target))
    for model in job.plan.models.values():
        files.copy(layout.conversion(model).ort(job.target.target.family), shipped.model(model.slug))
    files.write_text(shipped.operators, job.requirement.operators)
    describe_shipped(job).write(shipped.manifest)


def _remove_outdated(layout: Layout, target: str, key: str) -> None:
    for path in (layout.shipped(target).folder, layout.benchmarks(target), layout.summary, layout.report):
        files.remove(path)
    files.keep_only(layout.runtime(target, key).folder.parent, (key, f"{key}.built", f"{key}.restored"))
    for other in TARGETS.keys() - layout.plan.targets.keys():
        for path in (layout.shipped(other).folder, layout.source(other), layout.symbols(other).parent):
            shutil.rmtree(path, ignore_errors=True)  # the jobs of several targets do this at once
        files.remove(layout.benchmarks(other))
    # A run that has the source rewrites the tree itself, and may be doing so now.
    if not is_fetched(layout.plan) and not layout.source_stamp(target, key).exists():
        files.remove(layout.source(target))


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
