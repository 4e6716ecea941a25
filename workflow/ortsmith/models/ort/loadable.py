"""The `.onnx` file that a full build loads, and every operator that loading it can come to need."""

import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import get_args

import onnx

from ortsmith.base import files
from ortsmith.config.models import ConvertSettings, Level
from ortsmith.config.targets import Family
from ortsmith.models.graph.onnx_file import OnnxFile
from ortsmith.models.ort.conversion import write_ort
from ortsmith.models.ort.ort_file import OrtFile, joined
from ortsmith.plan.conversion import ConversionFolder
from ortsmith.plan.operators.required import BLOCKED, ONNX, Operator, RequiredOperators

# What the x86 layout optimizer can turn an operator into. Which nodes it takes depends on the device's vector width.
STARTS_NCHWC = {"Conv": "Conv", "FusedConv": "Conv", "MaxPool": "MaxPool", "AveragePool": "AveragePool"}
STARTS_NCHWC |= {name: name for name in ("GlobalMaxPool", "GlobalAveragePool")}
CONTINUES_NCHWC = {"BatchNormalization": "Conv", "Resize": "Upsample", "Upsample": "Upsample"}


def write_loadable(file: OnnxFile, families: Iterable[Family], conversion: ConversionFolder) -> None:
    _write_self_contained(file, conversion.loadable)
    for family in families:
        needs_at_load(file, family).needs.write(conversion.loadable_needs(family))


def _write_self_contained(file: OnnxFile, path: Path) -> None:
    """One file, so that it also loads from memory."""
    if not file.has_external_data:
        files.copy(file.path, path)
        return
    with files.atomic_path(path) as scratch:
        scratch.write_bytes(onnx.load(file.path, "protobuf").SerializeToString())


def needs_at_load(file: OnnxFile, family: Family) -> OrtFile:
    """The application chooses the optimization level, and each leaves other operators."""
    with tempfile.TemporaryDirectory(prefix="ortsmith-") as scratch:
        path = Path(scratch, "model.ort")
        levels = joined([write_ort(file, ConvertSettings(level=level), family, path) for level in get_args(Level)])
    return replace(levels, required=_with_nchwc(levels.required, file)) if family == "x86" else levels


def _with_nchwc(required: RequiredOperators, file: OnnxFile) -> RequiredOperators:
    names = {operator.name for operator in required}
    if names.isdisjoint(STARTS_NCHWC):
        return required
    made = {new for old, new in (STARTS_NCHWC | CONTINUES_NCHWC).items() if old in names}
    added = {Operator(BLOCKED, 1, name) for name in (*made, "ReorderInput", "ReorderOutput")}
    # It reshapes the operands of an addition that broadcasts.
    added |= {Operator(ONNX, each.version, "Reshape") for each in file.model.opset_import if each.domain in ("", ONNX)}
    return required | RequiredOperators(frozenset(added))
