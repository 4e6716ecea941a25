"""Steps that leave the graph as it is."""

from onnx import ModelProto

from ortsmith.config.optimize import Lossy, Objective
from ortsmith.models.graph.onnx_file import OnnxFile
from ortsmith.models.transforms.transform import Context, Transform


class Mark(Transform):
    def apply(self, model: ModelProto, options: object, context: Context) -> ModelProto:
        return model

    def changes(self, model: ModelProto) -> bool:
        return False


class Portable(Mark):
    name = "portable"


class Nchwc(Mark):
    """Stored configs and choices may name it."""

    name = "nchwc"


class Int16(Mark):
    """It acts as the file is rewritten for ortsmith's kernels."""

    name = "int16"
    phase = "lossy"

    def candidate(self, objective: Objective, file: OnnxFile) -> Lossy | None:
        return Lossy() if objective == "latency" else None
