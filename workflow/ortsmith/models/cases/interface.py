"""A model's inputs and outputs, as far as arrays can stand for them."""

import re
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import onnx

from ortsmith.models.cases.values import DTYPES, STRING
from ortsmith.models.graph.onnx_file import OnnxFile

Dimension = int | str
"""A fixed size, or the name of a dynamic one, which may be empty."""


@dataclass(frozen=True)
class Input:
    name: str
    kind: Literal["tensor", "sequence", "map"]
    dtype: np.dtype[Any]
    """Of a tensor's elements, of a sequence's tensors, or of a map's keys. Strings are objects."""
    shape: tuple[Dimension, ...] | None
    """None if even the rank is unknown."""

    def accepts(self, shape: tuple[int, ...]) -> bool:
        if self.shape is None:
            return True
        return len(shape) == len(self.shape) and all(
            isinstance(wanted, str) or wanted == size for wanted, size in zip(self.shape, shape, strict=True)
        )

    @property
    def shape_text(self) -> str:
        return "[" + ", ".join("?" if size == "" else str(size) for size in self.shape or ()) + "]"


def inputs_of(file: OnnxFile) -> list[Input]:
    return [describe(value, file) for value in file.inputs]


def match_name(pattern: str, name: str) -> re.Match[str] | None:
    """Only `*` is special, since names hold brackets and question marks."""
    return re.fullmatch("(.*)".join(map(re.escape, pattern.split("*"))), name, re.DOTALL)


def check_outputs(file: OnnxFile) -> None:
    for value in file.model.graph.output:
        if element_type := _tensor_type(value.type).elem_type:
            _dtype(element_type, value.name, file)


def describe(value: onnx.ValueInfoProto, file: OnnxFile) -> Input:
    if value.type.HasField("map_type"):
        return Input(value.name, "map", _dtype(value.type.map_type.key_type, value.name, file), ())
    tensor = _tensor_type(value.type)
    shape = tuple(map(_dimension, tensor.shape.dim)) if tensor.HasField("shape") else None
    dtype = _dtype(tensor.elem_type, value.name, file)
    return Input(value.name, "sequence" if value.type.HasField("sequence_type") else "tensor", dtype, shape)


def _tensor_type(declared: onnx.TypeProto) -> onnx.TypeProto.Tensor:
    return (declared.sequence_type.elem_type if declared.HasField("sequence_type") else declared).tensor_type


def _dimension(dimension: onnx.TensorShapeProto.Dimension) -> Dimension:
    if dimension.HasField("dim_value") and dimension.dim_value >= 0:
        return dimension.dim_value
    # Exporters write `?` for any unknown size, so two of them need not be equal.
    return "" if dimension.dim_param == "?" else str(dimension.dim_param)  # bytes, if it is not UTF-8


def _dtype(element_type: int, name: str, file: OnnxFile) -> np.dtype[Any]:
    if element_type == STRING:
        return np.dtype(object)
    if element_type in DTYPES:
        return np.dtype(DTYPES[element_type])
    known = element_type and element_type in onnx.TensorProto.DataType.values()
    what = onnx.TensorProto.DataType.Name(element_type).lower() if known else "a nested or unknown type"
    raise file.error(
        f"`{name}` holds {what}, which cannot be passed in or out for verification. Cast it inside the model."
    )
