"""Faults of ONNX Runtime's that a build must not have."""

import re
from collections.abc import Callable

from ortsmith.plan.requirement import Requirement
from ortsmith.runtime.edits.edit import Edit, plain, snippet

_GCC_PAUSE = "__builtin_ia32_tpause(0x0, __rdtsc()"
_AFFINITY_LOG = 'LOGS_DEFAULT(VERBOSE) << "pthread_setaffinity_np succeed'
_FUSED = re.compile(
    r"graph\.BeginFuseSubGraph\(indexed_sub_graph, node_name\);\s*fused_node\.SetExecutionProviderType\(type\);"
)
_STILL_THERE = "if (!nodes_to_optimize.IsValid()"
# A quantized node has the version of the float one that it replaces, and no schema here would correct that.
_USE_KERNEL = (
    " if (type == kXnnpackExecutionProvider) {"
    ' if (metadef->name.rfind("QLinear", 0) == 0) fused_node.SetSinceVersion(metadef->name == "QLinearConv" ? 10 : 1);'
    " graph.FinalizeFuseSubGraph(indexed_sub_graph, fused_node); continue; }"
)
_STATIC_OUTPUT = "auto Y = context->Output(0, {M_, N_});"
_ROWS_OF_INPUT = {
    _STATIC_OUTPUT: (
        "const int64_t depth = Node().InputDefs()[1]->Shape()->dim(trans_B_ == CblasNoTrans ? 0 : 1).dim_value();"
        ' ORT_RETURN_IF(A->Shape().NumDimensions() != 2 || A->Shape()[1] != depth, "Gemm: A does not fit B");'
        " const int64_t rows = A->Shape()[0]; auto Y = context->Output(0, {rows, N_});"
    ),
    "if (M_ == 0 ||": "if (rows == 0 ||",
    "trans_A_ == CblasNoTrans ? M_ : K_,": "static_cast<size_t>(rows),",
}
_GEMM_CHECK = "bool Gemm::IsOnnxNodeSupported(const NodeUnit& node_unit, const GraphViewer& graph) {"
_LOOSE_BIAS = "C_shape->dim(0).dim_value() != B_shape->dim(0).dim_value()"
_FIRST_AXIS = "op0_.get(), a->Shape()[0],"
_LEADING_AXES = "op0_.get(), static_cast<size_t>(a->Shape().SizeToDimension(a->Shape().NumDimensions() - 1)),"


def _check_joined(source: str) -> str:
    checked = source.replace(_STILL_THERE, f"{_STILL_THERE} || !AreJoined(nodes_to_optimize.AllNodes())")
    return f"{snippet('joined.h')}#line 1\n{checked}" if checked != source else source


def _count_rows(source: str, _: Requirement) -> str | None:
    for old, new in _ROWS_OF_INPUT.items():
        if old not in source:
            return None
        source = source.replace(old, new)
    return source


def _check_form(source: str) -> str:
    checked = source.replace(_GEMM_CHECK, f"{_GEMM_CHECK} if (!IsDenseLayer(node_unit.GetNode())) return false;")
    return f"{snippet('dense_layer.h')}#line 1\n{checked}" if checked != source else source


def _xnnpack_has(*faults: str) -> Callable[[str, Requirement], bool]:
    return lambda source, requirement: requirement.features.xnnpack and any(fault in source for fault in faults)


# 1.23 and 1.24 call the builtin with GCC's arguments. The intrinsic is the same in both compilers.
PAUSE = Edit(
    "compile the spin pause with clang",
    "onnxruntime/core/common/spin_pause.cc",
    plain(lambda source: source.replace(_GCC_PAUSE, "_tpause(0x0, __rdtsc()")),
    is_fix=True,
    concerns=lambda source, _: _GCC_PAUSE in source,
)
# For `.ort` files the partitioner asks the provider to compile each fused node, such as Conv with Relu. XNNPACK cannot,
# so the model would not load. It has a kernel for each, which the partitioner of `.onnx` files uses.
XNNPACK_FUSIONS = Edit(
    "load models whose nodes XNNPACK fuses",
    "onnxruntime/core/framework/graph_partitioner.cc",
    plain(lambda source: _FUSED.sub(lambda fused: fused[0] + _USE_KERNEL, source)),
    is_fix=True,
    concerns=lambda _, requirement: "xnnpack" in requirement.features.providers,
)
# A provider's change of layout can put nodes between those of a saved optimization, which would then break the graph.
SEPARATED_NODES = Edit(
    "skip saved optimizations whose nodes were separated",
    "onnxruntime/core/optimizer/selectors_actions/selector_action_transformer.cc",
    plain(_check_joined),
    is_fix=True,
    concerns=lambda _, requirement: bool(requirement.features.providers),
)
# The kernel trusts a check that passes a transposed A and a C of other shapes, and that crashes on no C or a scalar.
# Counting rows in the input relies on this fix.
XNNPACK_GEMM_FORMS = Edit(
    "keep XNNPACK off the forms of Gemm that it gets wrong",
    "onnxruntime/core/providers/xnnpack/math/gemm.cc",
    plain(_check_form),
    is_fix=True,
    concerns=_xnnpack_has(_LOOSE_BIAS, _STATIC_OUTPUT),
)
# The kernel takes the number of rows from the model, where a dynamic batch counts as one.
XNNPACK_GEMM_ROWS = Edit(
    "give XNNPACK's Gemm every row of a batch",
    XNNPACK_GEMM_FORMS.file,
    _count_rows,
    is_fix=True,
    concerns=_xnnpack_has(_STATIC_OUTPUT),
)
# The kernel takes a vector's length for a number of rows, and so reads and writes past both tensors.
XNNPACK_MATMUL_ROWS = Edit(
    "make XNNPACK's MatMul take a vector as one row",
    "onnxruntime/core/providers/xnnpack/math/matmul.cc",
    plain(lambda source: source.replace(_FIRST_AXIS, _LEADING_AXES)),
    is_fix=True,
    concerns=_xnnpack_has(_FIRST_AXIS),
)


# A program that exits with a session open may destroy the logger before a new thread has started, which then aborts.
LATE_THREADS = Edit(
    "let a thread start without the logger",
    "onnxruntime/core/platform/posix/env.cc",
    plain(lambda source: source.replace(_AFFINITY_LOG, f"if (false) {_AFFINITY_LOG}")),
)
