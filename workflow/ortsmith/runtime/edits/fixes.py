"""Faults of ONNX Runtime's that a build must not have."""

import re

from ortsmith.runtime.edits.edit import Edit, plain, snippet

_GCC_PAUSE = "__builtin_ia32_tpause(0x0, __rdtsc()"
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


def _check_joined(source: str) -> str:
    checked = source.replace(_STILL_THERE, f"{_STILL_THERE} || !AreJoined(nodes_to_optimize.AllNodes())")
    return f"{snippet('joined.h')}#line 1\n{checked}" if checked != source else source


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
