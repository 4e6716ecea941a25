"""Optimizes a model and saves it, as ONNX and in `.ort` format."""

import errno
import os
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import onnx

from ortsmith.base.isolation import Stopped, isolated
from ortsmith.config.models import ConvertSettings
from ortsmith.config.targets import Family
from ortsmith.models.graph.external_data import SMALLEST_MOVED, save_with_data
from ortsmith.models.graph.onnx_file import OnnxFile
from ortsmith.models.graph.protos import all_nodes, subgraphs
from ortsmith.models.graph.sessions import custom_libraries, onnxruntime, open_session, reason
from ortsmith.models.ort.document import make_reproducible
from ortsmith.models.ort.growth import save_small
from ortsmith.models.ort.ort_file import OrtFile, read_ort_file
from ortsmith.models.ort.patterns import add_tables
from ortsmith.plan.operators.features import check_available
from ortsmith.plan.operators.parse import DOMAINS


def open_original(file: OnnxFile) -> Any:
    """The model as written. No optimizer touches it, so it also judges the optimizers."""
    try:
        return open_session(file.path)
    except Exception as error:  # the wheel's exceptions have no closer common base
        cause = reason(error)
        if custom_libraries and "not a registered function/op" in cause:
            remedy = "If it is a custom operator, no library under `custom_operators` has that domain and name."
        elif "Could not find an implementation" in cause or "not a registered function/op" in cause:
            remedy = "It has no CPU kernel for that operator, opset and type. Export the model with another opset "
            remedy += "or type, or set `onnxruntime` to a newer release."
        elif "max supported IR version" in cause or "official support for domain" in cause:
            remedy = "Set `onnxruntime` to a newer release, or export the model within that limit."
        else:
            remedy = "Fix the model, or export it again."
        raise file.error(f"ONNX Runtime {onnxruntime.__version__} cannot load it: {cause}.\n{remedy}") from error


def write_optimized(file: OnnxFile, settings: ConvertSettings, path: Path) -> None:
    """Stops at the basic level: higher ones add operators that only ONNX Runtime knows."""
    level = "disable" if (file.level or settings.level) == "disable" else "basic"
    # A plain save leaves the copy pointing at the data beside the original.
    if not file.has_external_data:
        _save(file, level, path, {})
    elif any(any(subgraphs(node)) for node in all_nodes(file.model)):
        # ONNX Runtime's own way fails on unnamed control flow nodes, and stores subgraphs' weights twice.
        _save(file, level, path, {})
        save_with_data(onnx.ModelProto.FromString(path.read_bytes()), file.path.parent, path, file.where)
    else:
        entries = {
            "session.optimized_model_external_initializers_file_name": f"{path.name}.data",
            "session.optimized_model_external_initializers_min_size_in_bytes": str(SMALLEST_MOVED),
        }
        _save(file, level, path, entries)


def drop_weights(graph: Path, where: str) -> None:
    """Its nodes, names and shapes stay, which is all that a viewer shows."""
    data = graph.with_name(f"{graph.name}.data")
    if not data.exists():
        save_with_data(onnx.ModelProto.FromString(graph.read_bytes()), graph.parent, graph, where)
    data.unlink()


def differs_by_family(file: OnnxFile) -> bool:
    return any(node.op_type in ("QuantizeLinear", "DequantizeLinear") for node in all_nodes(file.model))


def save_ort(file: OnnxFile, settings: ConvertSettings, family: Family, path: Path) -> None:
    entries = {
        "session.save_model_format": "ORT",
        # Signed 8-bit activations are fast on ARM. For x86 the optimizer makes them unsigned.
        "session.qdqisint8allowed": "1" if family == "arm" else "0",
    }
    if settings.style == "Runtime":
        entries["optimization.minimal_build_optimizations"] = "save"
    _save(file, file.level or settings.level, path, entries)


def write_ort(file: OnnxFile, settings: ConvertSettings, family: Family, path: Path) -> OrtFile:
    """Saves it to be shipped."""
    save_ort(file, settings, family, path)
    make_reproducible(path)
    if any(node.op_type == "Tokenizer" for node in all_nodes(file.model)):
        add_tables(path)
    _check_interface(file, path)
    check_available((converted := needs_of(path)).required, [family], file.where)
    return converted


def needs_of(path: Path) -> OrtFile:
    """A custom operator's kernel is its library's, so the runtime's config has no place for it."""
    converted = read_ort_file(path)
    own = frozenset(operator for operator in converted.required if operator.domain in DOMAINS)
    return replace(converted, required=replace(converted.required, operators=own))


def _save(file: OnnxFile, level: str, path: Path, entries: dict[str, str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)

    def save(source: Path) -> bool:
        return bool(open_session(source, level, path, {**file.entries, **entries}))

    try:
        isolated(lambda: save(file.path) if level == "disable" else save_small(file, path, save))
    except (RuntimeError, Stopped) as error:
        if "No space left on device" in str(error) or shutil.disk_usage(path.parent).free < SMALLEST_MOVED:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path)) from error
        open_original(file)  # gives the better message if the model itself is at fault
        remedy = "Export the model without that feature." if level == "disable" else "Try a lower `convert.level`."
        raise file.error(f"ONNX Runtime cannot save it as `{path.suffix}`: {reason(error)}.\n{remedy}") from error


def _check_interface(file: OnnxFile, path: Path) -> None:
    """Loads it as a minimal build would: with no optimizer, and no way to expand or cast a node without a kernel."""
    try:
        session = open_session(path, entries={"session.load_model_format": "ORT"})
    except Exception as error:
        remedy = "Some releases cannot read all that they write: try another `onnxruntime`, or `convert.level`."
        raise file.error(f"its `.ort` file does not load: {reason(error)}.\n{remedy}") from error
    for what, declared, saved in (
        ("inputs", file.inputs, session.get_inputs()),
        ("outputs", file.model.graph.output, session.get_outputs()),
    ):
        before, after = [value.name for value in declared], [value.name for value in saved]
        if before != after:
            raise file.error(f"conversion changed its {what} from {before} to {after}. Try a lower `convert.level`.")
