"""ONNX Runtime's optimizers, and the patterns that some are known to get wrong."""

from collections.abc import Callable

import onnx

from ortsmith.models.graph.dataflow import Dataflow
from ortsmith.models.graph.onnx_file import OnnxFile
from ortsmith.models.graph.protos import all_nodes

EVERY_OPTIMIZER = "every optimizer"
# As a session knows them. The broadest come last, so that a search blames a narrow one where that is enough.
OPTIMIZERS = """
    Pad_Fusion GemmTransposeFusion DivMulFusion FuseReluClip GemmSumFusion NotWhereFusion LabelEncoderFusion
    ConvAddFusion ConvMulFusion ConvBNFusion MatMul_BatchNormalization_Fusion ClipQuantRewrite ReluQuantRewrite
    NoopElimination CastElimination PreShapeNodeElimination ExpandElimination UnsqueezeElimination EliminateSlice
    EliminateDropout EliminateIdentity DoubleQDQPairsRemover QDQPropagationTransformer WeightBiasQuantization
    QDQS8ToU8Transformer QDQFinalCleanupTransformer MatMulNBitsFusion MatMulIntegerToFloatFusion
    DynamicQuantizeMatMulFusion GemmActivationFusion ConvActivationFusion ConvAddActivationFusion MatMulActivationFusion
    AttentionFusion EmbedLayerNormFusion SkipLayerNormFusion SimplifiedLayerNormFusion LayerNormFusion LayerNormFusionL1
    LayerNormFusionL2 BiasGeluFusion FastGeluFusion QuickGeluFusion GeluFusion GeluFusionL1 GeluFusionL2
    BiasSoftmaxFusion BiasDropoutFusion GatherSliceToSplitFusion GatherToSliceFusion MatmulTransposeFusion
    MatMulScaleFusion MatMulAddFusion ReshapeFusion NhwcTransformer QDQSelectorActionTransformer
    TransposeOptimizer_CPUExecutionProvider TransposeOptimizer CommonSubexpressionElimination ConstantSharing
    ConstantFolding
""".split()  # noqa: SIM905


def _pads_a_pool(node: onnx.NodeProto, flow: Dataflow) -> bool:
    """A pool's own padding is not zeros: MaxPool ignores it, and AveragePool may not count it."""
    if node.op_type != "Pad":
        return False
    readers = all_nodes(flow.model) if flow.model.functions else (each for each, _ in flow.direct_uses(node.output[0]))
    for reader in readers:
        has_own = any(any(each.ints) or each.i for each in reader.attribute if each.name in ("pads", "ceil_mode"))
        if reader.op_type == "MaxPool" or (reader.op_type == "AveragePool" and has_own):
            return True
    return False


def _transposes_nothing(node: onnx.NodeProto, flow: Dataflow) -> bool:
    return node.op_type == "Transpose" and any(list(each.ints) == [0, 1] for each in node.attribute)


def _inverts_integers(node: onnx.NodeProto, flow: Dataflow) -> bool:
    dividend = flow.constants.get(node.input[0]) if node.op_type == "Div" else None
    return dividend is not None and dividend.data_type in (onnx.TensorProto.INT32, onnx.TensorProto.INT64)


KNOWN: dict[str, tuple[Callable[[onnx.NodeProto, Dataflow], bool], str]] = {
    "Pad_Fusion": (_pads_a_pool, "it drops the zeros that pad a pool"),
    "GemmTransposeFusion": (_transposes_nothing, "it ignores a Transpose's `perm`"),
    "DivMulFusion": (_inverts_integers, "it takes `1 / a * b` for `b / a`, also for integers"),
}


def guarded(file: OnnxFile) -> OnnxFile:
    """Such a fault may show on only a few inputs, so the optimizer is left out wherever its pattern occurs."""
    flow = Dataflow(file.model)
    nodes = list(all_nodes(file.model))
    return file.without({name: why for name, (fits, why) in KNOWN.items() if any(fits(node, flow) for node in nodes)})
