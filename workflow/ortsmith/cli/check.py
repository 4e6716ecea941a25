"""Say whether a model will run on a runtime that is already shipped, without compiling."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import file_digest
from ortsmith.cli.operators import add_convert_option
from ortsmith.config.models import ConvertSettings
from ortsmith.config.targets import TARGETS, Family
from ortsmith.plan.fusing import FUSING_LEVELS
from ortsmith.plan.manifest import Manifest, ShippedFolder
from ortsmith.plan.operators.parse import read_operators
from ortsmith.plan.operators.required import OWN
from ortsmith.plan.requirement import OPERATORS
from ortsmith.tools.environments import converter

if TYPE_CHECKING:
    from ortsmith.models.ort.ort_file import OrtFile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="an .onnx or .ort file")
    parser.add_argument("results", type=Path, metavar="RESULTS", help="a results folder, or one target's folder in it")
    add_convert_option(parser, "level")


def run(args: argparse.Namespace) -> int:
    if not args.model.is_file():
        raise OrtsmithError(f"{args.model} is not a file. Name an `.onnx` or `.ort` model.")
    shipments = {shipped: _read_manifest(shipped) for shipped in _shipped_folders(args.results)}
    version, *others = {manifest.runtime.onnxruntime for manifest in shipments.values()}
    if others:
        raise OrtsmithError(f"{args.results} holds several versions of ONNX Runtime. Check one target at a time.")
    converter.activate(Cache.of_user(), version)
    from ortsmith.models.checks.needs import model_needs  # needs the converter environment

    needs = cache(partial(model_needs, args.model))
    failed = False
    for shipped, manifest in shipments.items():
        if problem := _unfit(shipped, manifest):
            print(f"{manifest.target}: {problem}")
            failed = True
            continue
        *as_default, as_portable = _missing(needs, args.model, shipped, manifest, args.level)
        missing = as_portable and (*as_default, as_portable)[0]
        how = " with `optimize: portable`" if any(as_default) else ""
        verdict = "will not run. The runtime lacks:" if missing else f"will run{how}."
        print(f"{manifest.target}: {args.model} {verdict}", *missing, sep="\n  ")
        failed |= bool(missing)
    return int(failed)


def _shipped_folders(results: Path) -> list[ShippedFolder]:
    for folders in ([results], sorted(results.glob("*/"))):
        if found := [shipped for shipped in map(ShippedFolder, folders) if shipped.manifest.is_file()]:
            return found
    raise OrtsmithError(f"{results} holds no `manifest.json`. Name `results`, or a folder like `results/linux-x86_64`.")


def _read_manifest(shipped: ShippedFolder) -> Manifest:
    try:
        manifest = Manifest.read(shipped.manifest)
    except ValidationError as error:
        raise OrtsmithError(
            f"{shipped.manifest} is damaged, or from another version of ortsmith. Use the version that wrote it."
        ) from error
    if manifest.target not in TARGETS:
        raise OrtsmithError(f"{shipped.manifest}: this version of ortsmith has no target `{manifest.target}`.")
    if not shipped.operators.is_file() or file_digest(shipped.operators) != manifest.files.get(OPERATORS):
        raise OrtsmithError(f"{shipped.operators} is not the file that the runtime was built from. Restore it.")
    return manifest


def _unfit(shipped: ShippedFolder, manifest: Manifest) -> str | None:
    if manifest.verification.status == "failed":
        return f"this runtime failed its verification, so nothing is promised of it. See {shipped.manifest}."
    library = replace(shipped, library_name=TARGETS[manifest.target].library).library
    digest = manifest.files.get(library.relative_to(shipped.folder).as_posix())
    if digest and library.is_file() and file_digest(library) != digest:
        return f"{library} is not the library that the manifest describes. Restore it."
    return None


def _missing(
    needs: Callable[[ConvertSettings, Family, bool], "OrtFile"],
    path: Path,
    shipped: ShippedFolder,
    manifest: Manifest,
    level: str,
) -> list[list[str]]:
    """For each form that the model could be shipped in. The portable one is last."""
    from ortsmith.models.checks.coverage import lacking
    from ortsmith.models.checks.needs import onnx_needs  # these need the converter environment

    style = manifest.style or ("Runtime" if manifest.features.extended else "Fixed")
    family, built = TARGETS[manifest.target].family, read_operators(shipped.operators)
    if manifest.features.full and path.suffix.lower() != ".ort":
        forms = [onnx_needs(path, family)]
    else:
        settings = ConvertSettings.model_validate({"style": style, "level": level})
        can_fuse = style == "Fixed" and level in FUSING_LEVELS and TARGETS[manifest.target].has_own_kernels
        can_fuse &= manifest.runtime.engine == "fast" or OWN in dict(built.names)
        forms = [needs(settings, family, fused) for fused in dict.fromkeys([can_fuse, False])]
    return [lacking(model, built, manifest.features) for model in forms]
