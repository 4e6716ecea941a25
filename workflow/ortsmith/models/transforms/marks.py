"""Steps that leave the graph as it is."""

from onnx import ModelProto

from ortsmith.models.transforms.transform import Context, Transform


class Mark(Transform):
    def apply(self, model: ModelProto, options: bool, context: Context) -> ModelProto:
        return model

    def changes(self, model: ModelProto) -> bool:
        return False


class Portable(Mark):
    name = "portable"


class Nchwc(Mark):
    """Stored configs and choices may name it."""

    name = "nchwc"
