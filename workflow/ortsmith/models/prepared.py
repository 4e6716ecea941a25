"""A model that has been read and checked, with the cases that every conversion of it must pass."""

from dataclasses import dataclass
from pathlib import Path

from ortsmith.models.cases.store import store_cases
from ortsmith.models.checks.preflight import preflight
from ortsmith.models.graph.onnx_file import OnnxFile, read_onnx_file
from ortsmith.models.graph.protos import all_nodes
from ortsmith.models.ort.ort_file import OrtFile
from ortsmith.plan.conversion import ConversionFolder, Precision
from ortsmith.plan.plan import Plan, PlannedModel

QUANTIZED_MARKS = ("Quant", "quantize", "QLinear", "Integer", "QGemm", "QAttention", "QEmbed", "NBits", "Bnb4")
FEW_SAMPLES = "the samples are too few to keep some apart, so the same ones calibrate and judge"


@dataclass(frozen=True)
class Cases:
    folder: ConversionFolder
    count: int

    @property
    def inputs(self) -> list[Path]:
        return [self.folder.inputs(case) for case in range(self.count)]


@dataclass(frozen=True)
class PreparedModel:
    original_bytes: int
    file: OnnxFile
    """With the inputs and outputs that `optimize` asks for, and no other change."""
    judging: Cases
    set_apart: Cases
    """For calibration. There are none if the samples are too few."""

    @property
    def calibration(self) -> Cases:
        return self.set_apart if self.set_apart.count else self.judging

    def precision(self, converted: list[OrtFile]) -> Precision:
        if any(mark in node.op_type for node in all_nodes(self.file.model) for mark in QUANTIZED_MARKS):
            return "quantized"
        halves = any(each.element_types & {"float16", "bfloat16"} for each in converted)
        return "float16" if halves else "float32"


def prepare_model(path: Path, model: PlannedModel, plan: Plan, cases: ConversionFolder, scratch: Path) -> PreparedModel:
    file = original = read_onnx_file(path, model.where, scratch)
    preflight(file, plan.families)
    if steps := model.settings.interface_steps:
        from ortsmith.models.transforms.step_runner import StepRunner, reported  # slow to import

        with reported(model.where):
            file = StepRunner(file, scratch / "interface").graph(steps, plan.families[0])
    dropped = {each.name for each in original.inputs} - {each.name for each in file.inputs}
    judging, apart = store_cases(file, model.settings, cases, scratch / "calibration", dropped)
    return PreparedModel(
        original.bytes, file, Cases(cases, judging), Cases(ConversionFolder(scratch / "calibration"), apart)
    )
