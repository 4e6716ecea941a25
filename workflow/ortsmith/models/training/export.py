"""Puts a checkpoint's weights into the model that it was trained from."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx

from ortsmith.base import files
from ortsmith.base.errors import OrtsmithError
from ortsmith.models.graph.onnx_file import read_onnx_file
from ortsmith.models.ort import kernels as wheel  # noqa: F401 - puts ort_flatbuffers_py on the path
from ortsmith.models.training.weights import stored_tensors

# isort: split
from ort_flatbuffers_py import fbs

IDENTIFIER = b"ODTC"


def export_model(original: Path, checkpoint: Path, output: Path, scratch: Path) -> int:
    """Returns how many tensors changed. Frozen ones can too: training updates batch normalization's statistics."""
    read_onnx_file(original, str(original), scratch)  # says what it is, if it is not a model
    model = onnx.load(original, "protobuf")
    tensors, changed = stored_tensors(model.graph), 0
    for trained in _read_checkpoint(checkpoint):
        tensor = tensors.get(trained.name)
        if tensor is None or (list(tensor.dims), tensor.data_type) != (list(trained.dims), trained.data_type):
            raise OrtsmithError(
                f"{checkpoint} holds `{trained.name}` of shape {list(trained.dims)}, and {original} has no such "
                "weight. Name the model that the checkpoint was made from."
            )
        changed += onnx.numpy_helper.to_array(tensor).tobytes() != trained.raw_data
        tensor.ClearField("float_data")
        tensor.raw_data = trained.raw_data
    with files.atomic_path(output) as path:
        path.write_bytes(model.SerializeToString())
    return changed


def _read_checkpoint(path: Path) -> list[onnx.TensorProto]:
    data = path.read_bytes()
    if data[4:8] != IDENTIFIER:
        raise OrtsmithError(f"{path} is not a checkpoint of ONNX Runtime. Name a file that `SaveCheckpoint` wrote.")
    try:
        state = fbs.Checkpoint.Checkpoint.GetRootAs(data, 0).ModuleState()
        if state.IsNominalState() or state.HasExternalData():
            raise OrtsmithError(f"{path} is nominal or has external data, so its weights are not in it.")
        return list(_parameters(state))
    except (struct.error, AttributeError, IndexError, TypeError, ValueError) as error:
        raise OrtsmithError(f"{path} is cut short or damaged. Copy it from the device again.") from error


def _parameters(state: Any) -> Iterator[onnx.TensorProto]:
    for field in ("RequiresGradParams", "FrozenParams"):
        for stored in map(getattr(state, field), range(getattr(state, f"{field}Length")())):
            dims = [stored.Dims(axis) for axis in range(stored.DimsLength())]
            values = stored.RawDataAsNumpy().view("<f4").reshape(dims)
            yield onnx.numpy_helper.from_array(values, stored.Name().decode())
