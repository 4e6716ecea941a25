"""A shipped model's inputs and outputs, read from its `.ort` file, with an input that it is known to accept."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ortsmith.models.ort.graph import TENSOR_KIND, TYPE, TYPE_KIND, TYPE_VALUE, Table, opened

# Of `ort.fbs`.
SEQUENCE_KIND, MAP_KIND = 2, 3
FIXED_SIZE = 1
MAX_SHOWN_VALUES = 4
"""So few whole numbers are a rate, a length or a shape, for which zero may not do. More would be the user's data."""


class Element(NamedTuple):
    name: str
    """NumPy's and JavaScript's."""
    c_constant: str
    c_type: str
    java_constant: str
    """Empty if the Java API lacks it."""
    java_put: str
    js_array: str
    size: int


ELEMENTS = {
    1: Element("float32", "FLOAT", "float", "FLOAT", "", "Float32Array", 4),
    2: Element("uint8", "UINT8", "uint8_t", "UINT8", "put", "Uint8Array", 1),
    3: Element("int8", "INT8", "int8_t", "INT8", "put", "Int8Array", 1),
    4: Element("uint16", "UINT16", "uint16_t", "", "", "Uint16Array", 2),
    5: Element("int16", "INT16", "int16_t", "INT16", "putShort", "Int16Array", 2),
    6: Element("int32", "INT32", "int32_t", "INT32", "putInt", "Int32Array", 4),
    7: Element("int64", "INT64", "int64_t", "INT64", "putLong", "BigInt64Array", 8),
    8: Element("string", "STRING", "", "STRING", "", "", 0),
    9: Element("bool", "BOOL", "uint8_t", "BOOL", "put", "Uint8Array", 1),
    10: Element("float16", "FLOAT16", "uint16_t", "FLOAT16", "", "Uint16Array", 2),
    11: Element("float64", "DOUBLE", "double", "DOUBLE", "", "Float64Array", 8),
    12: Element("uint32", "UINT32", "uint32_t", "", "", "Uint32Array", 4),
    13: Element("uint64", "UINT64", "uint64_t", "", "", "BigUint64Array", 8),
}


@dataclass(frozen=True)
class Declared:
    name: str
    type: str
    shape: str


@dataclass(frozen=True)
class Tensor:
    name: str
    element: Element
    shape: tuple[int, ...]
    values: tuple[int, ...]
    """Empty if zeros will do."""

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def is_text(self) -> bool:
        return self.element.name == "string"


@dataclass(frozen=True)
class Interface:
    inputs: list[Declared]
    outputs: list[Declared]
    example: list[Tensor] | None
    """None unless every input is a tensor of a type in `ELEMENTS`."""


def read_interface(path: Path, case: Mapping[str, object]) -> Interface:
    """`case` is one that verification runs."""
    with opened(path) as file:
        graph = file.graph
        names = [name for name in graph.inputs if name not in graph.initializers]
        inputs, outputs = ([_declared(name, graph.values[name]) for name in each] for each in (names, graph.outputs))
        tensors = [_tensor(name, graph.element_type(name), case.get(name)) for name in names]
    return Interface(inputs, outputs, [each for each in tensors if each] if all(tensors) else None)


def _tensor(name: str, number: int, value: object) -> Tensor | None:
    if number not in ELEMENTS or not isinstance(value, np.ndarray):
        return None
    is_shown = value.dtype.kind in "iub" and value.size <= MAX_SHOWN_VALUES and value.any()
    return Tensor(name, ELEMENTS[number], value.shape, tuple(map(int, value.flat)) if is_shown else ())


def _declared(name: str, value: Table) -> Declared:
    if TYPE not in value.places:
        return Declared(name, "unknown", "")
    declared = value.table(TYPE)
    is_tensor = declared.number(TYPE_KIND, "<B") == TENSOR_KIND
    return Declared(name, _type(declared), _shape(declared.table(TYPE_VALUE)) if is_tensor else "")


def _type(declared: Table) -> str:
    kind = declared.number(TYPE_KIND, "<B")
    if kind == SEQUENCE_KIND:
        return f"sequence of {_type(declared.table(TYPE_VALUE).table(0))}"
    if kind not in (TENSOR_KIND, MAP_KIND):
        return "unknown"
    inner = declared.table(TYPE_VALUE)
    element = ELEMENTS[number].name if (number := inner.number(0)) in ELEMENTS else f"ONNX type {number}"
    return f"map from {element} to {_type(inner.table(1))}" if kind == MAP_KIND else element


def _shape(tensor: Table) -> str:
    if 1 not in tensor.places:
        return "any"
    sizes = (each.table(0) for each in tensor.table(1).tables(0))
    words = (str(size.number(1, "<q")) if size.number(0, "<B") == FIXED_SIZE else size.text(2) or "?" for size in sizes)
    return f"[{', '.join(words)}]"
