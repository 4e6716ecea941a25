"""ONNX Runtime's fusions for transformers."""

from onnx import ModelProto

from ortsmith.models.protos import all_nodes
from ortsmith.transforms.graphs import NoEffect, name_nodes

FUSED = ("Attention", "MultiHeadAttention", "SkipLayerNormalization", "LayerNormalization")


def may_be_transformer(model: ModelProto) -> bool:
    """Attention multiplies by the result of a softmax."""
    weights = {node.output[0] for node in all_nodes(model) if node.op_type == "Softmax"}
    return any(node.op_type in ("MatMul", "Cast") and node.input[0] in weights for node in all_nodes(model))


def fuse_transformer(model: ModelProto) -> ModelProto:
    from onnxruntime.transformers import optimizer  # slow to import

    before = _fused_count(model)
    options = optimizer.FusionOptions("bert")
    # It would change the inputs to int32, and hide the embedding tables from the quantizers.
    options.enable_embed_layer_norm = False
    # This mask serves any pattern of padding. The default one assumes padding on the right.
    options.use_raw_attention_mask(True)
    name_nodes(model)
    fused: ModelProto = optimizer.optimize_by_fusion(model, "bert", optimization_options=options).model
    if _fused_count(fused) <= before:
        raise NoEffect("it finds no attention or layer normalization to fuse")
    return fused


def _fused_count(model: ModelProto) -> int:
    return sum(1 + (node.op_type != "LayerNormalization") for node in all_nodes(model) if node.op_type in FUSED)
