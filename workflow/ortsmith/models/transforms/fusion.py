"""ONNX Runtime's fusions for transformers."""

from onnx import ModelProto

from ortsmith.config.optimize import Objective
from ortsmith.models.graph.onnx_file import OnnxFile
from ortsmith.models.graph.protos import all_nodes
from ortsmith.models.transforms.graphs import NoEffect, name_nodes
from ortsmith.models.transforms.transform import Context, Transform

FUSED = ("Attention", "MultiHeadAttention", "SkipLayerNormalization", "LayerNormalization")


class FuseTransformer(Transform):
    name = "fuse_transformer"
    phase = "fusion"

    def apply(self, model: ModelProto, options: bool, context: Context) -> ModelProto:
        from onnxruntime.transformers import optimizer  # slow to import

        before = _fused_count(model)
        fusions = optimizer.FusionOptions("bert")
        # It would change the inputs to int32, and hide the embedding tables from the quantizers.
        fusions.enable_embed_layer_norm = False
        # This mask serves any pattern of padding. The default one assumes padding on the right.
        fusions.use_raw_attention_mask(True)
        name_nodes(model)
        fused: ModelProto = optimizer.optimize_by_fusion(model, "bert", optimization_options=fusions).model
        if _fused_count(fused) <= before:
            raise NoEffect("it finds no attention or layer normalization to fuse")
        return fused

    def candidate(self, objective: Objective, file: OnnxFile) -> bool | None:
        """Attention multiplies by the result of a softmax."""
        nodes = list(all_nodes(file.model))
        weights = {node.output[0] for node in nodes if node.op_type == "Softmax"}
        return any(node.op_type in ("MatMul", "Cast") and node.input[0] in weights for node in nodes) or None


def _fused_count(model: ModelProto) -> int:
    return sum(1 + (node.op_type != "LayerNormalization") for node in all_nodes(model) if node.op_type in FUSED)
