"""What any file that a user names on the command line needs from a runtime."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from ortsmith.base.errors import OrtsmithError
from ortsmith.config.models import ConvertSettings
from ortsmith.config.targets import Family
from ortsmith.models.checks.handwritten import load_handwritten
from ortsmith.models.checks.preflight import preflight
from ortsmith.models.fused.fuse import write_fused
from ortsmith.models.graph.onnx_file import read_onnx_file
from ortsmith.models.origin.discover import onnx_files
from ortsmith.models.ort.conversion import differs_by_family, needs_of, write_ort
from ortsmith.models.ort.faults import guarded
from ortsmith.models.ort.loadable import needs_at_load
from ortsmith.models.ort.ort_file import OrtFile, read_ort_file
from ortsmith.plan.operators.features import check_available
from ortsmith.plan.operators.required import RequiredOperators

MODEL_SUFFIXES = (".onnx", ".ort")


def model_needs(path: Path, settings: ConvertSettings, family: Family, fused: bool = False) -> OrtFile:
    """If `fused`, an `.onnx` file is converted for ortsmith's kernels."""
    return _needs(path, settings, [family], fused)[0]


def _needs(path: Path, settings: ConvertSettings, families: Sequence[Family], fused: bool = False) -> list[OrtFile]:
    """An `.ort` file is read as it is. Any other is converted in a temporary folder, once if families agree."""
    if path.suffix.lower() == ".ort":
        converted = [read_ort_file(path)]
    else:
        with tempfile.TemporaryDirectory(prefix="ortsmith-") as folder:
            file = guarded(read_onnx_file(path, str(path), Path(folder)))
            preflight(file, families)

            def convert(family: Family) -> OrtFile:
                portable = write_ort(file, settings, family, plain := Path(folder, "model.ort"))
                return needs_of(own) if fused and write_fused(plain, own := Path(folder, "own.ort")) else portable

            if differs_by_family(file):
                return [*map(convert, families)]
            converted = [convert(families[0])]
    check_available(converted[0].required, families, str(path))
    return converted


def onnx_needs(path: Path, family: Family) -> OrtFile:
    """To be loaded as it is, by a full build."""
    with tempfile.TemporaryDirectory(prefix="ortsmith-") as folder:
        file = read_onnx_file(path, str(path), Path(folder))
        preflight(file, [family])
        return needs_at_load(file, family)


def operators_in(path: Path, settings: ConvertSettings, families: Sequence[Family]) -> Iterator[RequiredOperators]:
    """Of a model, an operator config, or every model below a folder."""
    if path.is_dir():
        models = [*onnx_files(path, set()), *sorted(path.rglob("[!.]*.ort"))]
        if not models:
            raise OrtsmithError(f"{path} holds no `.onnx` or `.ort` file. Name operator configs one by one.")
    elif path.suffix.lower() in MODEL_SUFFIXES:
        models = [path]
    else:
        models = []
        yield load_handwritten(path, families)
    for model in models:
        yield from (each.required for each in _needs(model, settings, families))
