"""Takes one model to its optimized graph, `.ort` files, operator configs and expected outputs."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from ortsmith import files
from ortsmith.config.schema import ConvertSettings, ModelSettings
from ortsmith.job import Job
from ortsmith.keys import file_digest
from ortsmith.layout import Conversion
from ortsmith.models.conversion import differs_by_family, write_optimized, write_ort
from ortsmith.models.dataflow import Dataflow
from ortsmith.models.fetch import model_file
from ortsmith.models.loadable import write_loadable
from ortsmith.models.onnx_file import OnnxFile, read_onnx_file
from ortsmith.models.preflight import preflight
from ortsmith.models.protos import all_nodes
from ortsmith.models.reference import generated_cases, given_cases
from ortsmith.models.sessions import use_custom_libraries
from ortsmith.operators.availability import check_available
from ortsmith.operators.ort_file import OrtFile
from ortsmith.outcomes import ConvertedModel, Precision
from ortsmith.targets import Family, host_target
from ortsmith.verify.values import write_values

QUANTIZED_MARKS = ("Quant", "quantize", "QLinear", "Integer", "QGemm", "QAttention", "QEmbed", "NBits", "Bnb4")


def run(job: Job) -> None:
    model, settings, families = job.model, job.plan.config.convert, job.plan.families
    path = model_file(model, job.plan.cache)
    conversion = job.layout.conversion(model)
    use_custom_libraries(job.layout.custom_libraries(host_target().name))
    files.remove(conversion.folder)
    conversion.folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory(dir=conversion.folder) as scratch:
        file = read_onnx_file(path, model.where, Path(scratch))
        preflight(file, families)
        cases = _store_cases(file, model.settings, conversion)
        if job.plan.config.build.kind == "full":
            write_loadable(file, families, conversion)
        write_optimized(file, settings, conversion.optimized / f"{model.slug}.onnx")
        converted = _convert(file, settings, families, conversion)
    ConvertedModel(
        sha256=file_digest(path),
        original_bytes=file.bytes,
        cases=cases,
        samples="given" if model.settings.samples else "generated",
        precision=_precision(file, converted),
        random_outputs=Dataflow(file.model).random_outputs(),
        type_support=tuple(sorted({support for each in converted for support in each.type_support})),
    ).write(conversion.record)


def _store_cases(file: OnnxFile, settings: ModelSettings, conversion: Conversion) -> int:
    cases = given_cases(file, settings.samples) if settings.samples else generated_cases(file, settings.shapes)
    count = 0
    for case in cases:
        write_values(conversion.inputs(count), case.inputs)
        write_values(conversion.expected(count), case.expected)
        count += 1
    return count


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


def _precision(file: OnnxFile, converted: list[OrtFile]) -> Precision:
    if any(mark in node.op_type for node in all_nodes(file.model) for mark in QUANTIZED_MARKS):
        return "quantized"
    halves = any(each.element_types & {"float16", "bfloat16"} for each in converted)
    return "float16" if halves else "float32"
