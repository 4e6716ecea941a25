"""What values an input expects, going by its name and by the nodes that read it."""

import math
import re
from dataclasses import dataclass

import numpy as np
import onnx

from ortsmith.models.cases.values import DTYPES
from ortsmith.models.graph.dataflow import Dataflow
from ortsmith.models.graph.protos import all_nodes

SAMPLE_RATE = re.compile(r"sr|sampl(e|ing)_?rates?", re.IGNORECASE)
VOCABULARIES = ("pool_strings", "keys_strings", "cats_strings", "classes_strings", "string_vocabulary")
INTEGER_VOCABULARIES = ("pool_int64s", "keys_int64s", "cats_int64s", "int64_vocabulary")
COMPARISONS = (
    ("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"),
    ("Binarizer", "Clip", "Max", "Min", "Shrink", "ThresholdedRelu"),
)
SPLITS_TEXT = ("Tokenizer", "StringSplit")
# EmbedLayerNormalization's tables, by the input that indexes them.
EMBEDDING_TABLES = {0: 2, 1: 4}
INTEGER_TYPES: dict[int, str] = {onnx.TensorProto.INT32: "<i4", onnx.TensorProto.INT64: "<i8"}


@dataclass(frozen=True)
class Hints:
    bound: int | None = None
    """It indexes a table of this many rows."""
    choices: tuple[int, ...] = ()
    """The graph looks for these numbers."""
    words: tuple[str, ...] = ()
    is_sentence: bool = False


def hints_for(name: str, flow: Dataflow) -> Hints:
    bounds: list[int] = []
    choices: list[int] = []
    for node, position in flow.direct_uses(name):
        if (bound := _bound(node, position, flow)) is not None:
            bounds.append(bound)
        if node.op_type == "Equal" and len(node.input) == 2:
            choices += _integers(flow.constants.get(node.input[1 - position]))
        choices += [number for each in node.attribute if each.name in INTEGER_VOCABULARIES for number in each.ints]
    if SAMPLE_RATE.fullmatch(name):
        choices = [rate for rate in choices if rate >= 4000] or [16000]
    elif len(set(choices)) == 1:
        choices = []  # a padding or end marker, which would make a poor input alone
    words, is_sentence = _vocabulary(name, flow)
    return Hints(min(bounds, default=None), tuple(choices), words, is_sentence)


def _bound(node: onnx.NodeProto, position: int, flow: Dataflow) -> int | None:
    if node.op_type == "OneHot" and position == 0:
        return next(iter(_integers(flow.constants.get(node.input[1]))), None)
    if node.op_type in ("Gather", "GatherElements", "GatherBlockQuantized") and position == 1:
        table = node.input[0]
    elif node.op_type == "EmbedLayerNormalization" and position in EMBEDDING_TABLES:
        table = node.input[EMBEDDING_TABLES[position]]
    else:
        return None
    weights = flow.constants.get(flow.before_conversions(table))
    axis = next((each.i for each in node.attribute if each.name == "axis"), 0)
    return weights.dims[axis] if weights is not None and -len(weights.dims) <= axis < len(weights.dims) else None


def _integers(tensor: onnx.TensorProto | None) -> list[int]:
    if tensor is None or tensor.data_type not in INTEGER_TYPES:
        return []
    return [
        *tensor.int64_data,
        *tensor.int32_data,
        *np.frombuffer(tensor.raw_data, INTEGER_TYPES[tensor.data_type]).tolist(),
    ]


def _vocabulary(name: str, flow: Dataflow) -> tuple[tuple[str, ...], bool]:
    is_sentence = False
    for node in flow.downstream(name):
        is_sentence |= node.op_type in SPLITS_TEXT
        for attribute in node.attribute:
            if attribute.name in VOCABULARIES and attribute.strings:
                return tuple(word.decode(errors="replace") for word in attribute.strings), is_sentence
    return (), is_sentence


def compared_numbers(flow: Dataflow) -> list[float]:
    """The lone constants that the graph compares values with, or clips them at. Those that steer it come first."""
    found: list[float] = []
    for operators in COMPARISONS:
        for node in (node for node in all_nodes(flow.model) if node.op_type in operators):
            constants = (flow.constants.get(flow.before_conversions(name)) for name in node.input)
            for tensor in constants:
                if tensor and math.prod(tensor.dims) == 1 and tensor.data_type in DTYPES and not tensor.external_data:
                    found.append(float(onnx.numpy_helper.to_array(tensor).item()))
            found += [each.f for each in node.attribute if each.type == onnx.AttributeProto.FLOAT]
    return [int(each) if each.is_integer() else each for each in dict.fromkeys(found) if abs(each) < 1e9]
