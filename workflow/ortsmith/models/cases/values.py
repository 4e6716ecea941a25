"""Models' inputs and outputs, in the binary form that the runner reads and writes (`runner/values.h`).

Numbers are little-endian and 64 bits wide; a blob is a length and that many bytes.

    file     = MAGIC count (name:blob value)*
    value    = TENSOR tensor | SEQUENCE count value* | MAP keys:tensor values:tensor
    tensor   = element-type rank dimension* (data:blob | one UTF-8 blob per string)
"""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ortsmith.base import files
from ortsmith.base.errors import OrtsmithError

type Tensor = NDArray[Any]
type Value = Tensor | list[Value] | dict[Any, Any]
"""Strings are `str` in arrays of objects. In a map, a plain `float` is float32; `np.float64` stays as it is."""

MAGIC = b"ORTSVAL1"
TENSOR, SEQUENCE, MAP = 1, 2, 3
STRING = 8
LABELS = "labels"
SURELY_ALLOCATED = 2**20
# By number in ONNX's TensorProto.DataType.
DTYPES = {
    1: "float32",
    2: "uint8",
    3: "int8",
    4: "uint16",
    5: "int16",
    6: "int32",
    7: "int64",
    9: "bool",
    10: "float16",
    11: "float64",
    12: "uint32",
    13: "uint64",
}
ELEMENT_TYPES = {name: number for number, name in DTYPES.items()}


def write_values(path: Path, values: Mapping[str, Value]) -> None:
    with files.atomic_path(path) as scratch, scratch.open("wb") as file:
        file.write(MAGIC)
        _write_numbers(file, len(values))
        for name, value in values.items():
            _write_blob(file, name.encode())
            _write_value(file, value)


def read_values(path: Path) -> dict[str, Value]:
    try:
        with path.open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                raise ValueError("it is not a file of values")
            return {_read_blob(file).decode(): _read_value(file) for _ in range(_read_number(file))}
    except OSError as error:
        raise OrtsmithError(f"{path}: cannot read it: {error.strerror}.") from error
    except (ValueError, OverflowError) as error:
        raise OrtsmithError(f"{path}: cannot read it: {error}.") from error


def shape_of(value: Value) -> tuple[int, ...]:
    """Empty for a sequence or a map."""
    return value.shape if isinstance(value, np.ndarray) else ()


def describe(value: Value | None) -> str:
    """Its kind, type and shape, such as `float32[1, 3]`."""
    if value is None:
        return "nothing"
    if isinstance(value, list | dict):
        return f"a {'sequence' if isinstance(value, list) else 'map'} of {len(value)}"
    return f"{'string' if value.dtype == object else value.dtype.name}{list(value.shape)}"


def map_tensors(value: dict[Any, Any]) -> tuple[Tensor, Tensor]:
    """A map's keys in order, and their values."""
    keys = sorted(value)
    items = [np.float32(value[key]) if type(value[key]) is float else value[key] for key in keys]
    return _vector(keys, np.int64), _vector(items, np.float32)


def _vector(items: list[Any], dtype_if_empty: type) -> Tensor:
    if not items:
        return np.empty(0, dtype_if_empty)
    return np.array(items, dtype=object if isinstance(items[0], str) else None)


def _write_numbers(file: BinaryIO, *numbers: int) -> None:
    for number in numbers:
        file.write(number.to_bytes(8, "little"))


def _write_blob(file: BinaryIO, data: bytes) -> None:
    _write_numbers(file, len(data))
    file.write(data)


def _write_value(file: BinaryIO, value: Value) -> None:
    if isinstance(value, list):
        _write_numbers(file, SEQUENCE, len(value))
        for item in value:
            _write_value(file, item)
    elif isinstance(value, dict):
        _write_numbers(file, MAP)
        for tensor in map_tensors(value):
            _write_tensor(file, tensor)
    else:
        _write_numbers(file, TENSOR)
        _write_tensor(file, np.asarray(value))


def _write_tensor(file: BinaryIO, tensor: Tensor) -> None:
    if tensor.dtype.kind in "OUS":
        _write_numbers(file, STRING, tensor.ndim, *tensor.shape)
        for text in tensor.flat:
            if not isinstance(text, str | bytes):
                raise OrtsmithError(f"An array of objects must hold only strings, not {type(text).__name__}.")
            _write_blob(file, text.encode() if isinstance(text, str) else text)
    elif tensor.dtype.name in ELEMENT_TYPES:
        _write_numbers(file, ELEMENT_TYPES[tensor.dtype.name], tensor.ndim, *tensor.shape)
        _write_numbers(file, tensor.nbytes)
        file.write(tensor.astype(tensor.dtype.newbyteorder("<"), copy=False).ravel().view(np.uint8).data)
    else:
        raise OrtsmithError(f"Arrays of {tensor.dtype} cannot be passed to or from a model. Cast them in the model.")


def _available(file: BinaryIO, size: int) -> int:
    """A damaged size must not be allocated."""
    if size > SURELY_ALLOCATED and size > os.fstat(file.fileno()).st_size:
        raise ValueError("it is cut short")
    return size


def _read(file: BinaryIO, size: int) -> bytes:
    data = file.read(_available(file, size))
    if len(data) < size:
        raise ValueError("it is cut short")
    return data


def _read_array(file: BinaryIO) -> Tensor:
    """A blob, with no copy besides the result: outputs can have hundreds of megabytes."""
    array = np.empty(_available(file, _read_number(file)), np.uint8)
    if file.readinto(array.data) < array.size:  # type: ignore[attr-defined]
        raise ValueError("it is cut short")
    return array


def _read_number(file: BinaryIO) -> int:
    return int.from_bytes(_read(file, 8), "little")


def _read_blob(file: BinaryIO) -> bytes:
    return _read(file, _read_number(file))


def _read_value(file: BinaryIO) -> Value:
    kind = _read_number(file)
    if kind == TENSOR:
        return _read_tensor(file)
    if kind == SEQUENCE:
        return [_read_value(file) for _ in range(_read_number(file))]
    if kind == MAP:
        return dict(zip(_read_tensor(file).tolist(), _read_tensor(file), strict=True))
    raise ValueError(f"it holds a value of unknown kind {kind}")


def _read_tensor(file: BinaryIO) -> Tensor:
    element_type = _read_number(file)
    shape = [_read_number(file) for _ in range(_read_number(file))]
    if element_type == STRING:
        return np.array([_read_blob(file).decode() for _ in range(math.prod(shape))], dtype=object).reshape(shape)
    if element_type not in DTYPES:
        raise ValueError(f"it holds a tensor of unknown element type {element_type}")
    return _read_array(file).view(DTYPES[element_type]).reshape(shape)
