"""Takes one model to its optimized graph, `.ort` files, operator configs and expected outputs."""

import logging
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ortsmith.base import files, seals
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import file_digest
from ortsmith.config.models import ConvertSettings
from ortsmith.config.targets import Family, host_target
from ortsmith.models.checks.preflight import check_web_interface
from ortsmith.models.graph.sessions import use_custom_libraries
from ortsmith.models.origin.data_pin import data_digest
from ortsmith.models.origin.discover import refuse_changed
from ortsmith.models.origin.fetch import model_file
from ortsmith.models.ort.conversion import differs_by_family, drop_weights, write_optimized, write_ort
from ortsmith.models.ort.faults import EVERY_OPTIMIZER
from ortsmith.models.ort.loadable import write_loadable
from ortsmith.models.ort.ort_file import OrtFile
from ortsmith.models.prepared import PreparedModel, prepare_model
from ortsmith.pipeline.batches import batches_of
from ortsmith.pipeline.job import Job
from ortsmith.plan.checks import Checks
from ortsmith.plan.conversion import ConversionFolder, ConvertedModel
from ortsmith.plan.operators.features import check_available

LARGEST_WHOLE_GRAPH = 2**27
"""A larger model's weights are kept once, in its `.ort` file."""

log = logging.getLogger(__name__)


def convert(job: Job) -> None:
    model, settings, families = job.model, job.plan.config.convert, job.plan.families
    path = model_file(model, job.plan)
    conversion = job.results.conversion(model)
    use_custom_libraries(job.results.custom_libraries(host_target().name))
    files.remove(conversion.folder)
    conversion.folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory(dir=conversion.folder) as scratch:
        prepared = prepare_model(path, model, job.plan, conversion, Path(scratch))
        file = prepared.file
        check_web_interface(file, families)
        if job.plan.config.build.kind == "full":
            write_loadable(file, families, conversion)
        if model.settings.optimize:
            from ortsmith.models.transformed import convert_transformed  # slow to import

            converted = convert_transformed(model, job.results, prepared, Path(scratch))
        else:
            converted = _convert(prepared, settings, families, conversion)
        left_out = {
            name: why
            for first, _ in converted.values()
            for name, why in Checks.read(conversion.checks(first).record).left_out.items()
        }
        optimized = replace(file, level="disable") if EVERY_OPTIMIZER in left_out else file.without(left_out)
        write_optimized(optimized, settings, conversion.optimized / f"{model.slug}.onnx")
    for graph in sorted(conversion.optimized.glob("*.onnx")) if prepared.original_bytes > LARGEST_WHOLE_GRAPH else ():
        drop_weights(graph, model.where)
    for name, why in left_out.items():
        if why:
            log.info("%s: %s is left out: %s.", model.where, name, why)
    refuse_changed(model.settings, model.where, model.ingredients)
    ConvertedModel(
        sha256=file_digest(path),
        data_sha256=data_digest(path) if model.settings.is_remote else None,
        original_bytes=prepared.original_bytes,
        cases=prepared.judging.count,
        samples="given" if model.settings.samples else "generated",
        checked_as={name: first for name, (first, _) in converted.items()},
        type_support=tuple(sorted({support for _, each in converted.values() for support in each.type_support})),
    ).write(conversion.record)
    seals.seal(conversion.folder)


def _convert(
    prepared: PreparedModel, settings: ConvertSettings, families: Sequence[Family], conversion: ConversionFolder
) -> dict[str, tuple[str, OrtFile]]:
    """By family: the first one that has the same file, and that file."""
    file, converted = prepared.file, dict[str, tuple[str, OrtFile]]()
    for family in families:
        path = conversion.ort(family)
        if converted and not differs_by_family(file):
            converted[family] = converted[families[0]]
            check_available(converted[family][1].required, [family], file.where)
            files.link_or_copy(conversion.ort(families[0]), path)
        else:
            write = partial(write_ort, settings=settings, family=family, path=path)
            converted[family] = family, prepared.prover.prove(file, family, write, path, conversion.checks(family))
        files.write_text(conversion.operators(family), converted[family][1].required.text)
    return converted


def convert_batch(job: Job) -> None:
    """Converts those models of a batch that are not yet converted."""
    batch = next((batch for batch in batches_of(job.plan) if batch.id == job.wildcard), None)
    if batch is None:
        raise OrtsmithError("A model's files changed during the run. Run again.")
    problems = []
    for model in batch.models:
        record = job.results.conversion(model).record
        if not record.exists():
            log.debug("Converting %s", model.name)
            try:
                convert(replace(job, wildcard=model.id, done=record))
            except OrtsmithError as error:
                problems.append(str(error))
    if problems:
        raise OrtsmithError("\n".join(problems))
