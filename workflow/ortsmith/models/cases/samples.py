"""Reads the inputs that a user supplies. Nothing in them is ever unpickled."""

import itertools
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from ortsmith.base.errors import OrtsmithError, did_you_mean
from ortsmith.config.functions import Function
from ortsmith.config.preprocess import Preprocess
from ortsmith.models.cases.interface import Input, describe, inputs_of
from ortsmith.models.cases.media import IMAGES, SOUNDS, class_numbers, read_image, read_sound
from ortsmith.models.cases.stepper import Stepper
from ortsmith.models.cases.user_code import calling
from ortsmith.models.cases.values import LABELS, Tensor, Value
from ortsmith.models.graph.external_data import LFS_POINTER
from ortsmith.models.graph.onnx_file import OnnxFile
from ortsmith.models.origin.discover import sample_files

UNNAMED = "arr_0"
MAX_CASES = 1000
MAX_BYTES = 2**30
SAVE_HINT = "Save it with `numpy.savez(path, input_name=array, ...)`."


@dataclass(frozen=True)
class Sample:
    path: Path
    """The file or folder that holds it."""
    inputs: dict[str, Value]
    labels: Tensor | None = None
    later: tuple[dict[str, Value], ...] = ()
    """For a model with state: the inputs that change at each further step, if the sample lists them."""


def load_samples(
    path: Path,
    file: OnnxFile,
    ignored: Collection[str] = (),
    stepper: Stepper | None = None,
    preprocess: Preprocess | None = None,
) -> Iterator[Sample]:
    has_labels_input = any(value.name == LABELS for value in file.model.graph.input)
    for number, (case, values) in enumerate(_read_all(path, file, stepper, preprocess or Preprocess())):
        start = f"{file.where}: {case}"
        if number == MAX_CASES:
            raise file.error(f"{path} gives over {MAX_CASES:,} samples, which is the limit. Keep fewer.")
        labels = _labels(values.pop(LABELS), start) if LABELS in values and not has_labels_input else None
        inputs = {name: value for name, value in values.items() if name not in ignored}
        inputs = _named(inputs, file, stepper.supplied if stepper else (), start)
        if stepper:
            first, *later = (_fitted(each, file, start) for each in _steps(inputs, file, start))
            yield Sample(case, stepper.begin(first), labels, tuple(later))
        else:
            yield Sample(case, _fitted(inputs, file, start), labels)


def _read_all(
    path: Path, file: OnnxFile, stepper: Stepper | None, settings: Preprocess
) -> Iterator[tuple[Path, dict[str, Value]]]:
    cases = _cases(path, file, bool(settings.function))
    folders = {case: case.relative_to(path).parts[0] for case in cases if path in case.parents[1:]}
    classes = class_numbers({*folders.values()}, settings.classes, file) if len(folders) == len(cases) else {}
    inputs = [each for each in inputs_of(file) if not (stepper and each.name in stepper.supplied)]
    for case in cases:
        start, suffix = f"{file.where}: {case}", case.suffix.lower()
        label: dict[str, Value] = {LABELS: np.array([classes[folders[case]]])} if classes else {}
        try:
            if case.is_file():
                with case.open("rb") as opened:
                    if opened.read(len(LFS_POINTER)) == LFS_POINTER:
                        raise OrtsmithError(f"{start} is a Git LFS pointer, not samples. Run `git lfs pull`.")
            if settings.function:
                found = _made_by(settings.function, case, start)
            elif case.is_dir():
                found = [_read_test_data(case, file, start)]
            elif suffix in IMAGES:
                found = [read_image(case, inputs, settings.image, start)]
            elif suffix in SOUNDS:
                found = [read_sound(case, inputs, settings.audio, bool(stepper), start)]
            else:
                found = [_read_npz(case, start)]
        except OSError as error:
            raise OrtsmithError(f"{start}: cannot read these samples: {error.strerror}.") from error
        yield from ((case, label | values) for values in found)


def _made_by(function: Function, path: Path, start: str) -> list[dict[str, Value]]:
    with calling(function, start) as make:
        made = make(path)
        several = made if isinstance(made, list | Iterator) else [] if made is None else [made]
        return [
            {name: np.array(x) for name, x in (each if isinstance(each, Mapping) else {UNNAMED: each}).items()}
            for each in itertools.islice(several, MAX_CASES + 1)
        ]


def _steps(values: dict[str, Value], file: OnnxFile, start: str) -> list[dict[str, Value]]:
    """An array with one more axis than its input lists that input's value at each step."""
    ranks = {each.name: len(each.shape) for each in inputs_of(file) if each.kind == "tensor" and each.shape is not None}
    listed = {
        name: value
        for name, value in values.items()
        if isinstance(value, np.ndarray) and value.ndim - 1 == ranks.get(name) and len(value)
    }
    if len(counts := {len(value) for value in listed.values()}) > 1:
        raise OrtsmithError(f"{start}: {' and '.join(f'`{name}`' for name in listed)} list different numbers of steps.")
    steps: list[dict[str, Value]] = [{name: x[step] for name, x in listed.items()} for step in range(max({1, *counts}))]
    return [values | steps[0], *steps[1:]]


def _labels(value: Value, start: str) -> Tensor:
    labels = np.atleast_1d(np.asarray(value))
    if labels.dtype.kind in "US":
        return labels.astype(str).astype(object)
    if labels.dtype.kind not in "biuf" or not np.array_equal(labels, np.rint(labels)):
        raise OrtsmithError(f"{start}: `{LABELS}` must hold a class for each row, as a whole number or as text.")
    return labels.astype(np.int64)


def _in_natural_order(paths: Iterator[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(12), path.name))


def _cases(path: Path, file: OnnxFile, takes_any: bool) -> list[Path]:
    if not path.is_dir() or (any(path.glob("input_*.pb")) and not takes_any):
        return [path]
    cases = _in_natural_order(
        entry
        for entry in path.iterdir()
        if not (entry.name.startswith(".") or takes_any)
        and (entry.name.startswith("test_data_set_") if entry.is_dir() else entry.suffix.lower() in (".npz", ".npy"))
    )
    cases = cases or [each for each in sample_files(path) if takes_any or each.suffix.lower() in (*IMAGES, *SOUNDS)]
    if not cases:
        raise file.error(
            f"{path} holds no `.npz`, `.npy`, `test_data_set_*`, image or sound. Add one, or remove `samples`. "
            "For other files, set `preprocess.function`."
        )
    if len(cases) > MAX_CASES:
        raise file.error(f"{path} holds {len(cases):,} samples, and the limit is {MAX_CASES:,}. Keep fewer.")
    return cases


def _check_size(size: int, start: str) -> None:
    if size > MAX_BYTES:
        raise OrtsmithError(f"{start} holds {size:,} bytes, and a sample may hold 1 GiB at most. Use a smaller batch.")


def _read_npz(path: Path, start: str) -> dict[str, Value]:
    try:
        if path.suffix.lower() == ".npy":
            _check_size(path.stat().st_size, start)
            with path.open("rb") as file:
                return {UNNAMED: np.lib.format.read_array(file, allow_pickle=False)}
        with zipfile.ZipFile(path) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()), start)
            return {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
            }
    except (zipfile.BadZipFile, zlib.error, EOFError, MemoryError, RuntimeError, ValueError) as error:
        if "allow_pickle" in str(error):
            raise OrtsmithError(
                f"{start} holds Python objects, which are never unpickled. For text, save `array.astype(str)`."
            ) from error
        raise OrtsmithError(f"{start} is not a whole `.npz` or `.npy` file. {SAVE_HINT}") from error


def _read_test_data(folder: Path, file: OnnxFile, start: str) -> dict[str, Value]:
    paths = _in_natural_order(folder.glob("input_*.pb"))
    _check_size(sum(path.stat().st_size for path in paths), start)
    inputs = inputs_of(file)
    if len(paths) != len(inputs):
        raise OrtsmithError(f"{start} has {len(paths)} `input_*.pb` files, but the model has {len(inputs)} inputs.")
    values, names = [], []
    for path, wanted in zip(paths, inputs, strict=True):
        message: Any = {"tensor": onnx.TensorProto, "sequence": onnx.SequenceProto, "map": onnx.MapProto}[wanted.kind]()
        helpers = onnx.numpy_helper
        convert: Any = {"tensor": helpers.to_array, "sequence": helpers.to_list, "map": helpers.to_dict}[wanted.kind]
        try:
            message.ParseFromString(path.read_bytes())
            if any(
                each.external_data for each in getattr(message, "tensor_values", [message] * (wanted.kind == "tensor"))
            ):
                raise ValueError("its data is in another file")
            values.append(convert(message))
        except (DecodeError, KeyError, TypeError, ValueError) as error:
            raise OrtsmithError(f"{start}: {path.name} is not a whole ONNX {wanted.kind}. Save it again.") from error
        names.append(message.name)
    # The files' own names decide where they are the model's; otherwise their order does.
    expected = [each.name for each in inputs]
    return dict(zip(names if sorted(names) == sorted(expected) else expected, values, strict=True))


def _named(values: dict[str, Value], file: OnnxFile, optional: Collection[str], start: str) -> dict[str, Value]:
    required = [each.name for each in file.inputs if each.name not in optional]
    if list(values) == [UNNAMED] and UNNAMED not in required:
        if len(required) != 1:
            raise OrtsmithError(f"{start} holds one unnamed array, for {len(required)} inputs. {SAVE_HINT}")
        values = {required[0]: values[UNNAMED]}
    declared = {value.name for value in file.model.graph.input}
    for name in values:
        if name not in declared:
            hint = did_you_mean(name, required) or f" It has {', '.join(required) or 'none'}."
            raise OrtsmithError(f"{start} holds `{name}`, but the model has no such input.{hint}")
    if missing := [name for name in required if name not in values]:
        raise OrtsmithError(f"{start} lacks the input `{missing[0]}`. {SAVE_HINT}")
    return values


def _fitted(values: dict[str, Value], file: OnnxFile, start: str) -> dict[str, Value]:
    declared = {value.name: value for value in file.model.graph.input}
    return {name: _fitted_value(value, describe(declared[name], file), start) for name, value in values.items()}


def _fitted_value(value: Value, wanted: Input, start: str) -> Value:
    if wanted.kind == "map":
        if not isinstance(value, dict):
            raise OrtsmithError(f"{start}: `{wanted.name}` is a map, which only `test_data_set_*` folders can hold.")
        return {np.asarray(key).item(): np.asarray(item).item() for key, item in value.items()}
    if wanted.kind == "sequence":
        # In an `.npz`, the first axis lists the tensors.
        items = value if isinstance(value, list) else np.atleast_1d(np.asarray(value))
        if not len(items):
            raise OrtsmithError(
                f"{start}: `{wanted.name}` is an empty sequence, which ONNX Runtime's C API cannot pass to a model. "
                "Put a tensor in it, or make the sequence inside the model with `SequenceEmpty`."
            )
        return [_cast(np.asarray(item), wanted, start) for item in items]
    tensor = _cast(np.asarray(value), wanted, start)
    if not wanted.accepts(tensor.shape):
        raise OrtsmithError(
            f"{start}: `{wanted.name}` has the shape {list(tensor.shape)}, but the model takes {wanted.shape_text}."
        )
    return tensor


def _cast(array: NDArray[Any], wanted: Input, start: str) -> NDArray[Any]:
    """NumPy defaults to 64 bits, so narrowing is allowed where it only rounds a float."""
    if wanted.dtype.kind == "O" and array.dtype.kind in "OUS":
        try:
            texts = [text.decode() if isinstance(text, bytes) else str(text) for text in array.flat]
        except UnicodeDecodeError as error:
            raise OrtsmithError(f"{start}: `{wanted.name}` is not UTF-8 text. Save `str` values.") from error
        return np.array(texts, object).reshape(array.shape)
    if wanted.dtype.kind != "O" and array.dtype.kind in "biuf":
        with np.errstate(all="ignore"):
            cast = array.astype(wanted.dtype, order="C", copy=False)
        kept = np.isfinite(cast) == np.isfinite(array) if wanted.dtype.kind == "f" else cast == array
        if np.all(kept):
            return cast
    takes = "strings" if wanted.dtype.kind == "O" else wanted.dtype.name
    raise OrtsmithError(f"{start}: `{wanted.name}` holds {array.dtype} values that do not fit the model's {takes}.")
