"""What kind of arithmetic leads to each value of an `.ort` file."""

from collections.abc import Collection, Mapping
from enum import Flag, auto

import numpy as np

from ortsmith.models.cases.values import ELEMENT_TYPES
from ortsmith.models.graph.dataflow import RANDOM, SHAPE_READERS
from ortsmith.models.ort.graph import INTEGER, RAW_DATA, Graph, Node, Table
from ortsmith.plan.checks import Precision
from ortsmith.plan.operators.required import NARROWED, OWN

HALVES = {ELEMENT_TYPES["float16"], 16}
FLOATS = {ELEMENT_TYPES["float32"], ELEMENT_TYPES["float64"], *HALVES}
DISCRETE = {ELEMENT_TYPES[name] for name in ("bool", "int64")}
READ_ONLY_SHAPES = {*SHAPE_READERS, "EyeLike"}
INTEGER_PRODUCTS = {
    *("ConvInteger", "DynamicQuantizeLSTM", "DynamicQuantizeMatMul", "MatMulInteger", "MatMulIntegerToFloat"),
    *("QAttention", "QGemm", "QLinearConv", "QLinearMatMul"),
}
QUANTIZERS = {"DynamicQuantizeLinear", "QuantizeLinear"}
# They compute in floats, each processor in its own order, and round the result. Ties are common.
REQUANTIZERS = {
    *("QLinearAdd", "QLinearAveragePool", "QLinearConcat", "QLinearGlobalAveragePool", "QLinearLeakyRelu"),
    *("QLinearMul", "QLinearSigmoid", "QLinearSoftmax", "QLinearWhere"),
}
ROUNDERS = INTEGER_PRODUCTS | QUANTIZERS | REQUANTIZERS
# Without VNNI, x86 adds pairs of products in 16 bits, which two larger weights can overflow.
SAFE_WEIGHT = 64


class Trait(Flag):
    SIZES = auto()
    """It depends on the inputs, if only on their shapes."""
    VALUES = auto()
    RANDOM = auto()
    HALF = auto()
    QUANTIZED = auto()
    ERRATIC = auto()
    """A decision was taken on coarse numbers, so even its shape may differ between processors."""


NONE = Trait(0)
COARSE = Trait.HALF | Trait.QUANTIZED
INPUT = Trait.SIZES | Trait.VALUES


def precision_of(traits: Trait) -> Precision:
    return "quantized" if Trait.QUANTIZED in traits else "float16" if Trait.HALF in traits else "float32"


def traits_of(graph: Graph, cuts: Collection[str] = ()) -> dict[str, Trait]:
    """By value, in subgraphs too. Nodes read a value of `cuts` as if it were an input."""
    traits = dict.fromkeys(graph.inputs, INPUT)
    _follow(graph, traits, cuts)
    return traits


def _follow(graph: Graph, traits: dict[str, Trait], cuts: Collection[str]) -> None:
    for node in graph.nodes:
        found = NONE
        for name in node.reads:
            found |= INPUT if name in cuts else traits.get(name, NONE)
        if node.operator in READ_ONLY_SHAPES:
            found &= Trait.SIZES | Trait.RANDOM | Trait.ERRATIC
        if draws(node, graph):
            found |= INPUT | Trait.RANDOM
        for inner in node.subgraphs.values():
            traits |= dict.fromkeys(inner.inputs, found)
            _follow(inner, traits, cuts)
            for name in inner.outputs:
                found |= traits.get(name, NONE)
        rounds = _rounds(node, graph)
        for name in filter(None, node.outputs):
            own, element_type = NONE, graph.element_type(name)
            if Trait.VALUES in found:
                own |= Trait.QUANTIZED if rounds else NONE
                own |= Trait.HALF if element_type in HALVES or is_narrow(node) else NONE
                decides = element_type in DISCRETE or (node.operator == "Cast" and element_type not in FLOATS)
                own |= Trait.ERRATIC if found & COARSE and decides else NONE
            traits[name] = found | own


def is_narrow(node: Node) -> bool:
    return node.domain == OWN and node.operator in NARROWED.values()


def draws(node: Node, graph: Graph) -> bool:
    if node.operator == "Dropout" and len(node.inputs) > 2 and node.inputs[2]:
        training = graph.initializers.get(node.inputs[2])
        return training is None or any(training.blob(RAW_DATA))
    return node.operator in RANDOM and not node.domain


def _rounds(node: Node, graph: Graph) -> bool:
    if node.operator == "MatMulNBits":
        return "accuracy_level" in node.attributes and node.attributes["accuracy_level"].number(INTEGER, "<q") > 1
    return node.operator in ROUNDERS and node.domain in ("", "com.microsoft")


def can_saturate(node: Node, graph: Graph) -> bool:
    """Its products of unsigned and signed bytes may be cut off, on the machine that converts or on the device."""
    if node.operator not in INTEGER_PRODUCTS:
        return False
    signed = [name for name in node.inputs[1:] if graph.element_type(name) == ELEMENT_TYPES["int8"]]
    return any(_largest(name, graph.initializers) > SAFE_WEIGHT for name in signed)


def _largest(name: str, initializers: Mapping[str, Table]) -> int:
    if name not in initializers:
        return np.iinfo(np.int8).max
    weights = np.frombuffer(initializers[name].blob(RAW_DATA), np.int8)
    return max(int(weights.max()), -int(weights.min())) if weights.size > 1 else 0
