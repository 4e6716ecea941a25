"""Tensors that a model keeps in files beside it."""

from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import onnx

from ortsmith.base.errors import OrtsmithError
from ortsmith.models.graph.protos import all_tensors

LFS_POINTER = b"version https://git-lfs"
# Shape inference reads small tensors, and only from the model's own file.
SMALLEST_MOVED = 1024
ALIGNMENT = 64
CHUNK = 2**24


@dataclass(frozen=True)
class Span:
    path: Path
    offset: int
    length: int

    def copy_to(self, destination: BinaryIO) -> None:
        with self.path.open("rb") as source:
            source.seek(self.offset)
            for start in range(0, self.length, CHUNK):
                destination.write(source.read(min(CHUNK, self.length - start)))


def external_bytes(model: onnx.ModelProto, folder: Path, where: str) -> int:
    """Checks that the external data is all there."""
    spans = {_span(tensor, folder, where) for tensor in all_tensors(model) if _is_external(tensor)}
    return sum(span.length for span in spans)


def save_with_data(model: onnx.ModelProto, folder: Path, path: Path, where: str) -> None:
    """Saves a model read from `folder` with its weights in `<path>.data`, and points `model` there too."""
    data_name = f"{path.name}.data"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(data_name).open("wb") as data:
        for tensor in all_tensors(model):
            offset = data.seek(-data.tell() % ALIGNMENT, 1)
            if _is_external(tensor):
                _span(tensor, folder, where).copy_to(data)
            elif len(raw := tensor.raw_data) >= SMALLEST_MOVED:
                data.write(raw)
            else:
                continue
            tensor.ClearField("raw_data")
            tensor.ClearField("external_data")
            tensor.data_location = onnx.TensorProto.EXTERNAL
            for key, value in (("location", data_name), ("offset", offset), ("length", data.tell() - offset)):
                tensor.external_data.add(key=key, value=str(value))
    path.write_bytes(model.SerializeToString())


def _is_external(tensor: onnx.TensorProto) -> bool:
    return tensor.data_location == onnx.TensorProto.EXTERNAL


def _span(tensor: onnx.TensorProto, folder: Path, where: str) -> Span:
    fields = {entry.key: entry.value for entry in tensor.external_data}
    location, numbers = fields.get("location", ""), (fields.get("offset", "0"), fields.get("length", "0"))
    if not all(number.isdecimal() and len(number) < 20 for number in numbers):
        raise OrtsmithError(f"{where}: `{tensor.name}` has a damaged data reference. Export the model again.")
    offset, length = map(int, numbers)
    size = _data_file_size(folder, location, where)
    if offset + length > size:
        raise OrtsmithError(
            f"{where}: its external data file {folder / location} is truncated: it has {size:,} bytes, "
            f"and `{tensor.name}` ends at {offset + length:,}. Export or download it again."
        )
    return Span(folder / location, offset, length or size - offset)


def _data_file_size(folder: Path, location: str, where: str) -> int:
    path = folder / location
    if Path(location).is_absolute() or ".." in Path(location).parts:
        raise OrtsmithError(
            f"{where}: its external data `{location}` is outside the model's folder. Save the data beside the model."
        )
    if not path.is_file():
        raise OrtsmithError(f"{where}: its external data file {path} is missing. Put it beside the model.")
    with path.open("rb") as file:
        if file.read(len(LFS_POINTER)) == LFS_POINTER:
            raise OrtsmithError(f"{where}: its external data file {path} is a Git LFS pointer. Run `git lfs pull`.")
    return path.stat().st_size
