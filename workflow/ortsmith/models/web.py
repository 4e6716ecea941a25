"""What onnxruntime-web cannot pass to or from a model."""

from collections.abc import Collection

from ortsmith.models.onnx_file import OnnxFile
from ortsmith.targets import Family


def check_web_interface(file: OnnxFile, families: Collection[Family]) -> None:
    for value in (*file.inputs, *file.model.graph.output) if "wasm" in families else ():
        if (kind := value.type.WhichOneof("value")) in ("sequence_type", "map_type"):
            raise file.error(
                f"`{value.name}` is a {kind.removesuffix('_type')}, and onnxruntime-web passes only tensors, so the "
                "wasm32 target cannot run it. Export it as a tensor (in skl2onnx: `options={'zipmap': False}`), "
                "or drop it with `optimize: [{keep_outputs: ...}]`."
            )
