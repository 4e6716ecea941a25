"""Takes one model to its optimized graph, `.ort` files, operator configs and expected outputs."""

import logging
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ortsmith.base import files, seals
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import file_digest
from ortsmith.config.models import ConvertSettings
from ortsmith.config.targets import Family, host_target
from ortsmith.models.checks.preflight import check_web_interface
from ortsmith.models.graph.dataflow import Dataflow
from ortsmith.models.graph.onnx_file import OnnxFile
from ortsmith.models.graph.sessions import use_custom_libraries
from ortsmith.models.origin.data_pin import data_digest
from ortsmith.models.origin.discover import refuse_changed
from ortsmith.models.origin.fetch import model_file
from ortsmith.models.ort.conversion import differs_by_family, write_optimized, write_ort
from ortsmith.models.ort.loadable import write_loadable
from ortsmith.models.ort.ort_file import OrtFile
from ortsmith.models.prepared import prepare_model
from ortsmith.pipeline.batches import batches_of
from ortsmith.pipeline.job import Job
from ortsmith.plan.conversion import ConversionFolder, ConvertedModel
from ortsmith.plan.operators.features import check_available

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
        write_optimized(file, settings, conversion.optimized / f"{model.slug}.onnx")
        if model.settings.optimize:
            from ortsmith.models.transformed import convert_transformed  # slow to import

            converted = convert_transformed(model, job.results, prepared, Path(scratch))
        else:
            converted = _convert(file, settings, families, conversion)
    refuse_changed(model.settings, model.where, model.ingredients)
    ConvertedModel(
        sha256=file_digest(path),
        data_sha256=data_digest(path) if model.settings.is_remote else None,
        original_bytes=prepared.original_bytes,
        cases=prepared.judging.count,
        samples="given" if model.settings.samples else "generated",
        precision=prepared.precision(converted),
        random_outputs=Dataflow(file.model).random_outputs(),
        type_support=tuple(sorted({support for each in converted for support in each.type_support})),
    ).write(conversion.record)
    seals.seal(conversion.folder)


def _convert(
    file: OnnxFile, settings: ConvertSettings, families: Sequence[Family], conversion: ConversionFolder
) -> list[OrtFile]:
    converted: list[OrtFile] = []
    for family in families:
        if converted and not differs_by_family(file):
            check_available(converted[0].required, [family], file.where)
            files.copy(conversion.ort(families[0]), conversion.ort(family))
        else:
            converted.append(write_ort(file, settings, family, conversion.ort(family)))
        files.write_text(conversion.operators(family), converted[-1].required.text)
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
