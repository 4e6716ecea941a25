"""Reads an `.onnx` file, and says what it is when it is not a model."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import onnx
from google.protobuf.message import DecodeError

from ortsmith.base.errors import OrtsmithError
from ortsmith.config.models import Level
from ortsmith.models.graph.external_data import LFS_POINTER, external_bytes, save_with_data
from ortsmith.models.graph.protos import all_graphs, all_tensors
from ortsmith.models.graph.text import mend_text_nodes

# Protobuf and FlatBuffers both address 2 GiB at most.
MAX_BYTES = 2**31 - 1
# To save a model, ONNX Runtime holds four copies of embedded weights, and two of external ones.
LARGE_BYTES = 2**27
KEPT_ELEMENTS = 1024
DISABLED = "optimization.disable_specified_optimizers"
LOOKALIKES = (
    (LFS_POINTER, "a Git LFS pointer, not a model. Run `git lfs pull`."),
    (b"PK\x03\x04", "a zip archive, not a model. Unpack it, or, if it is a PyTorch or Keras file, export it to ONNX."),
    (b"\x1f\x8b", "a gzip archive, not a model. Unpack it."),
    (b"\x89HDF", "an HDF5 file, not an ONNX model. Export the model to ONNX."),
    (b"\x80", "a Python pickle, not an ONNX model. Export the model to ONNX."),
    (b"<", "a web page, not a model. Download the raw file."),
)
IDENTIFIERS = {
    b"ORTM": "already in `.ort` format. Give the `.onnx` file that it was made from.",
    b"TFL3": "a TensorFlow Lite model. Convert it to ONNX.",
}


@dataclass(frozen=True)
class OnnxFile:
    where: str
    """How errors about it start."""
    path: Path
    """For ONNX Runtime to load: the file, or its working copy."""
    model: onnx.ModelProto
    """Without the contents of its large tensors."""
    bytes: int
    """Of the file and its external data."""
    has_external_data: bool
    left_out: dict[str, str] = field(default_factory=dict)
    """The optimizers that must not touch it, each with the reason, if the user is to be told one."""
    level: Level | None = None
    """In place of `convert.level`."""
    allows_growth: bool = False
    changes: tuple[str, ...] = ()
    """How the working copy differs from the file in what it computes."""

    def without(self, optimizers: Mapping[str, str]) -> Self:
        return replace(self, left_out={**optimizers, **self.left_out})

    @property
    def entries(self) -> dict[str, str]:
        """For every session that optimizes it."""
        return {DISABLED: ";".join(self.left_out)} if self.left_out else {}

    @property
    def inputs(self) -> list[onnx.ValueInfoProto]:
        """Those that a caller must feed."""
        graph = self.model.graph
        weights = {each.name for each in graph.initializer} | {each.values.name for each in graph.sparse_initializer}
        return [value for value in graph.input if value.name not in weights]

    def error(self, message: str) -> OrtsmithError:
        return OrtsmithError(f"{self.where}: {message}")


def read_onnx_file(path: Path, where: str, scratch: Path) -> OnnxFile:
    """`scratch` is a folder for a working copy, should the model need one."""
    start = f"{where}: {path}" if where != str(path) else where
    try:
        model = _parse(path, start)
        external = external_bytes(model, path.parent, where)
        embedded = path.stat().st_size
    except OSError as error:
        raise OrtsmithError(f"{where}: cannot read {error.filename or path}: {error.strerror}.") from error
    if embedded + external > MAX_BYTES:
        raise _too_large(start, embedded + external)
    is_old, is_large = model.ir_version < 4, embedded > LARGE_BYTES
    if is_old:
        _make_weights_constant(model)
    changes = tuple(mend_text_nodes(model))
    loadable = scratch / "model.onnx" if is_old or is_large or changes else path
    if loadable != path:
        save_with_data(model, path.parent, loadable, where)
    has_data = loadable != path or external > 0
    return OnnxFile(where, loadable, _outline(model), embedded + external, has_data, changes=changes)


def _too_large(start: str, size: int) -> OrtsmithError:
    return OrtsmithError(
        f"{start} holds {size / 2**30:.1f} GiB, and an `.ort` file can hold 2 GiB at most. "
        "Quantize the model, or split it."
    )


def _parse(path: Path, start: str) -> onnx.ModelProto:
    if (size := path.stat().st_size) > MAX_BYTES:
        raise _too_large(start, size)
    data = path.read_bytes()
    if not data:
        raise OrtsmithError(f"{start} is empty. Export or download it again.")
    if what := IDENTIFIERS.get(data[4:8]) or next((what for magic, what in LOOKALIKES if data.startswith(magic)), ""):
        raise OrtsmithError(f"{start} is {what}")
    try:
        model = onnx.ModelProto.FromString(data)
    except DecodeError:
        model = onnx.ModelProto()
    if not (model.HasField("graph") and model.opset_import):
        # A model starts with its IR version, which is field 1.
        what = "truncated or damaged, or its subgraphs nest over 30 deep" if data[0] == 8 else "not an ONNX model"
        raise OrtsmithError(f"{start} is {what}. Export or download it again.")
    return model


def _make_weights_constant(model: onnx.ModelProto) -> None:
    """IR 3 lists weights as inputs. Once an optimizer folds one away, the saved model would demand it."""
    for graph in all_graphs(model):
        weights = {tensor.name for tensor in graph.initializer}
        for index in reversed(range(len(graph.input))):
            if graph.input[index].name in weights:
                del graph.input[index]
    model.ir_version = 4


def _outline(model: onnx.ModelProto) -> onnx.ModelProto:
    for tensor in all_tensors(model):
        if math.prod(tensor.dims) > KEPT_ELEMENTS:
            for name in ("raw_data", "float_data", "double_data", "int32_data", "int64_data", "uint64_data"):
                tensor.ClearField(name)
    # Clearing a field frees nothing until its whole message goes.
    return onnx.ModelProto.FromString(model.SerializeToString())
