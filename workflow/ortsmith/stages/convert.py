"""Takes one model to its optimized graph, `.ort` files, operator configs and expected outputs."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from ortsmith import files, seals
from ortsmith.config.models import ConvertSettings
from ortsmith.folders import Conversion
from ortsmith.job import Job
from ortsmith.keys import file_digest
from ortsmith.models.conversion import differs_by_family, write_optimized, write_ort
from ortsmith.models.data_pin import data_digest
from ortsmith.models.dataflow import Dataflow
from ortsmith.models.discover import refuse_changed
from ortsmith.models.fetch import model_file
from ortsmith.models.loadable import write_loadable
from ortsmith.models.onnx_file import OnnxFile
from ortsmith.models.sessions import use_custom_libraries
from ortsmith.models.subject import read_subject
from ortsmith.models.web import check_web_interface
from ortsmith.operators.availability import check_available
from ortsmith.operators.ort_file import OrtFile
from ortsmith.outcomes import ConvertedModel
from ortsmith.targets import Family, host_target


def run(job: Job) -> None:
    model, settings, families = job.model, job.plan.config.convert, job.plan.families
    path = model_file(model, job.plan)
    conversion = job.layout.conversion(model)
    use_custom_libraries(job.layout.custom_libraries(host_target().name))
    files.remove(conversion.folder)
    conversion.folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory(dir=conversion.folder) as scratch:
        subject = read_subject(path, model, job.plan, conversion, Path(scratch))
        file = subject.file
        check_web_interface(file, families)
        if job.plan.config.build.kind == "full":
            write_loadable(file, families, conversion)
        write_optimized(file, settings, conversion.optimized / f"{model.slug}.onnx")
        if model.settings.optimize:
            from ortsmith.transforms.shipping import convert_transformed  # slow to import

            converted = convert_transformed(job, subject, Path(scratch))
        else:
            converted = _convert(file, settings, families, conversion)
    refuse_changed(model.settings, model.where, model.ingredients)
    ConvertedModel(
        sha256=file_digest(path),
        data_sha256=data_digest(path) if model.settings.is_remote else None,
        original_bytes=subject.original_bytes,
        cases=subject.judging.count,
        samples="given" if model.settings.samples else "generated",
        precision=subject.precision(converted),
        random_outputs=Dataflow(file.model).random_outputs(),
        type_support=tuple(sorted({support for each in converted for support in each.type_support})),
    ).write(conversion.record)
    seals.seal(conversion.folder)


def _convert(
    file: OnnxFile, settings: ConvertSettings, families: Sequence[Family], conversion: Conversion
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
