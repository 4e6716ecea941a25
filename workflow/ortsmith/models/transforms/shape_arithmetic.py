"""Which nodes compute shapes, sizes, scales and indices, and so must not be rounded."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator

from onnx import ModelProto, NodeProto

from ortsmith.models.graph.protos import all_nodes, subgraphs

MEASURES = ("Shape", "Size")
# The output that holds a choice made by a network's scores. The tolerance judges those.
CHOICES = {"ArgMax": 0, "ArgMin": 0, "MaxPool": 1, "NonMaxSuppression": 0, "TopK": 1}
_EVERY, _FIRST, _SECOND, _LATER = slice(None), slice(1), slice(1, 2), slice(1, None)
# The inputs that decide a shape, or which elements are taken.
STRUCTURAL = {
    **dict.fromkeys(("BlackmanWindow", "ConstantOfShape", "HammingWindow", "HannWindow", "Range"), _EVERY),
    **dict.fromkeys(("If", "NonZero", "Unique"), _FIRST),
    **dict.fromkeys(("Loop", "MelWeightMatrix", "OneHot"), slice(2)),
    **dict.fromkeys(("Scatter", "ScatterElements", "ScatterND"), _SECOND),
    **dict.fromkeys(("AffineGrid", "CenterCropPad", "Col2Im", "Compress", "CumSum", "DFT", "Expand"), _LATER),
    **dict.fromkeys(("Gather", "GatherElements", "GatherND", "Reshape", "Resize", "ReverseSequence"), _LATER),
    **dict.fromkeys(("SequenceAt", "Slice", "Split", "SplitToSequence", "Squeeze", "Tile", "TopK"), _LATER),
    **dict.fromkeys(("Trilu", "Unsqueeze", "Upsample"), _LATER),
    **dict.fromkeys(("MaxUnpool", "NonMaxSuppression", "RoiAlign"), slice(2, 3)),
    **dict.fromkeys(("Pad", "STFT"), slice(1, None, 2)),
    **dict.fromkeys(("GRU", "LSTM", "RNN"), slice(4, 5)),
}

Link = tuple[str, str]
"""A value, and one that depends on it."""


class ShapeArithmetic:
    """Sibling subgraphs may use one name for two values. Both then count as exact if either does."""

    def __init__(self, model: ModelProto) -> None:
        nodes = list(all_nodes(model))
        computing = [node for node in nodes if node.op_type not in MEASURES]
        links = [link for node in computing for link in _links(node)]
        inputs = {each.name for each in model.graph.input} - {each.name for each in model.graph.initializer}
        measured = [node.output[0] for node in nodes if node.op_type in MEASURES]
        counters = [body.input[0].name for node in nodes if node.op_type == "Loop" for body in subgraphs(node)]
        # A weight that is sliced or expanded to a shape is still a weight.
        carrying = (link for node in computing for link in _links(node, _structural(node, but="Range")))
        self._derived = _reached([*measured, *counters], carrying) - _reached(inputs, links)
        chosen = {name for node in nodes if node.op_type in CHOICES for name in node.output[CHOICES[node.op_type] :]}
        feeding = ((result, source) for source, result in links if result not in chosen)
        deciding = [name for node in nodes for name in (*_structural(node), *_conditions(node))]
        self._exact = _reached([*deciding, *self._derived], feeding) - chosen

    def includes(self, node: NodeProto, floats: Container[str]) -> bool:
        """Also a node that applies such a float32 value to data, such as a scale, or a length to divide by."""
        if node.op_type in MEASURES:
            return False
        if any(name in floats for name in (*self._derived.intersection(node.input), *_structural(node))):
            return True
        return not self._exact.isdisjoint(node.output)


def _structural(node: NodeProto, but: str = "") -> list[str]:
    return list(node.input)[STRUCTURAL[node.op_type]] if node.op_type in STRUCTURAL and node.op_type != but else []


def _conditions(node: NodeProto) -> list[str]:
    return [body.output[0].name for body in subgraphs(node)] if node.op_type == "Loop" else []


def _links(node: NodeProto, ignored: Container[str] = ()) -> Iterator[Link]:
    bodies = list(subgraphs(node))
    if not bodies:
        yield from ((source, result) for source in node.input if source not in ignored for result in node.output)
    for body in bodies:
        inputs, outputs = [each.name for each in body.input], [each.name for each in body.output]
        if node.op_type == "Loop":  # its body starts with a counter and a condition, and returns the condition first
            inputs, outputs = inputs[2:], outputs[1:]
        yield from zip(reversed(node.input), reversed(inputs), strict=False)
        yield from zip(outputs, node.output, strict=False)
        scanned = sum(each.i for each in node.attribute if each.name == "num_scan_inputs")
        yield from zip(outputs, inputs[: len(inputs) - scanned], strict=False)


def _reached(starts: Iterable[str], links: Iterable[Link]) -> set[str]:
    following = defaultdict(list)
    for source, result in links:
        following[source].append(result)
    found, waiting = {""}, list(starts)
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += following[name]
    return found - {""}
