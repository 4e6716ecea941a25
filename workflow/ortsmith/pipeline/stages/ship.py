"""Fills one target's shipped folder, and the files that hold several targets."""

from dataclasses import replace

from ortsmith.base import files
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import tree_digests
from ortsmith.formats.readme.page import ship_readme
from ortsmith.formats.registry import asked_formats
from ortsmith.formats.shipping import ship_formats
from ortsmith.pipeline.job import Job
from ortsmith.pipeline.publishing.ledger import Ledger
from ortsmith.pipeline.publishing.outdated import withdraw_shipped
from ortsmith.plan.choices import Transformed
from ortsmith.plan.conversion import ConvertedModel
from ortsmith.plan.manifest import Manifest, ShippedFolder, ShippedModel
from ortsmith.plan.results import clear_stamps
from ortsmith.plan.runtime import Runtime
from ortsmith.plan.shipment import Shipment
from ortsmith.tools.sources.identity import lock_release

LARGEST_SHOWN = 5


def ship(job: Job) -> None:
    shipment = job.shipment
    results, target, key, source = job.results, shipment.name, shipment.runtime_key, shipment.runtime
    runtime = Runtime.read(source.record)
    shipped = shipment.shipped
    withdraw_shipped(results, target)
    files.keep_only(results.runtimes(target), [key, *(stamp.name for stamp in results.runtime_stamps(target, key))])
    _check_size(job, runtime)

    lock_release(job.plan, runtime.source)
    with Ledger.of_shipped(results, target).replacing() as draft:
        for destination, path in results.attachments(target).items():
            draft.copy(path, destination)
        for model in job.plan.models.values():
            draft.share(results.conversion(model).ort(model.ort_name(shipment.target)), shipped.model(model.slug))
        ship_formats(shipment, draft)
        ship_readme(shipment, draft)
        draft.write_text(shipped.operators, shipment.requirement.operators)
        describe_shipped(shipment, replace(shipped, folder=draft.at(shipped.folder))).write(draft.at(shipped.manifest))


def bundle(job: Job) -> None:
    clear_stamps(job.done)
    plan = job.plan
    with Ledger.of_bundles(job.results).replacing() as draft:
        for each in asked_formats(plan.config):
            targets = [name for name, planned in plan.targets.items() if each.name in planned.formats]
            each.bundle([Shipment.of(plan, name) for name in targets], draft)


def _check_size(job: Job, runtime: Runtime) -> None:
    limit = job.plan.config.build.max_size
    if limit is None or runtime.sizes.stripped <= limit:
        return
    largest = sorted(runtime.sizes.components.items(), key=lambda part: -part[1])[:LARGEST_SHOWN]
    parts = "".join(f"  {size:>9,}  {name}\n" for name, size in largest)
    raise OrtsmithError(
        f"build.max_size: the {job.wildcard} library has {runtime.sizes.stripped:,} bytes, over the limit of "
        f"{limit:,}. Its largest parts:\n{parts}`ortsmith explain` shows what each model and operator adds."
    )


def describe_shipped(shipment: Shipment, shipped: ShippedFolder) -> Manifest:
    """The manifest of a folder that holds only what is to be shipped, not yet verified."""
    results = shipment.results
    models = {}
    for slug, model in shipment.plan.models.items():
        converted = ConvertedModel.read(results.conversion(model).record)
        transformed = Transformed.at(results.conversion(model).transforms)
        models[slug] = ShippedModel(
            name=model.name,
            file=shipped.model(slug).relative_to(shipped.folder).as_posix(),
            bytes=shipped.model(slug).stat().st_size,
            original_sha256=converted.sha256,
            original_bytes=converted.original_bytes,
            inputs=model.ingredients,
            steps=transformed.steps.get(shipment.name, ()),
            float_share=transformed.float_share.get(shipment.name),
        )
    digests = tree_digests(shipped.folder)
    return Manifest(
        target=shipment.name,
        runtime=Runtime.read(shipment.runtime.record),
        features=shipment.requirement.features,
        style=shipment.plan.config.convert.style,
        session_config=shipment.session_config,
        models=models,
        files=digests,
    )
