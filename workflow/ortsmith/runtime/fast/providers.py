"""Changes to ONNX Runtime's sources for a build with other providers than the CPU's."""

import re

from ortsmith.operators.required import RequiredOperators
from ortsmith.runtime.fast.overlay import SNIPPETS

_ENTRY = re.compile(r"^ +KERNEL_CREATE_INFO\w*\([\w, ]*?(\w+), k\w+\),$", re.MULTILINE)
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


def adapt(name: str, source: str, required: RequiredOperators) -> str:
    if name == "graph_partitioner.cc":
        # For `.ort` files it asks the provider to compile each fused node, such as Conv with Relu. XNNPACK cannot, so
        # the model would not load. It has a kernel for each, which the partitioner of `.onnx` files uses.
        return _FUSED.sub(lambda fused: fused[0] + _USE_KERNEL, source)
    if name == "selector_action_transformer.cc":
        # A change of layout can put nodes between those of a saved optimization, and applying it then breaks the graph.
        checked = source.replace(_STILL_THERE, f"{_STILL_THERE} || !AreJoined(nodes_to_optimize.AllNodes())")
        return f"{(SNIPPETS / 'joined.h').read_text()}#line 1\n{checked}"
    return keep_required(source, required) if name == "xnnpack_execution_provider.cc" else source


def keep_required(source: str, required: RequiredOperators) -> str:
    """The reducer keeps every XNNPACK kernel, but a node becomes only the same operator or its quantized form."""
    names = {_plain(operator.name) for operator in required}
    quantized = any("Linear" in operator.name for operator in required)

    def if_required(entry: re.Match[str]) -> str:
        return entry[0] if _plain(entry[1]) in names and (quantized or "QLinear" not in entry[1]) else ""

    return _ENTRY.sub(if_required, source)


def _plain(operator: str) -> str:
    return re.sub("^(QLinear|Fused|Nhwc)", "", operator)
