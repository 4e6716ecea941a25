"""Turn a trained checkpoint back into an ONNX model for inference."""

import argparse
import tempfile
from pathlib import Path

from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.config.schema import Config
from ortsmith.tools.environments import converter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="the .onnx file that has the `training` block")
    parser.add_argument("checkpoint", type=Path, metavar="CHECKPOINT", help="as the device saved it")
    parser.add_argument("output", type=Path, metavar="OUTPUT", help="the new .onnx file")


def run(args: argparse.Namespace) -> int:
    if args.output.exists():
        raise OrtsmithError(f"{args.output} exists. Name a new file.")
    converter.activate(Cache.of_user(), Config().onnxruntime)
    from ortsmith.models.training.export import export_model  # needs the converter environment

    with tempfile.TemporaryDirectory(prefix="ortsmith-") as scratch:
        changed = export_model(args.model, args.checkpoint, args.output, Path(scratch))
    print(f"Wrote {args.output}. Weight tensors that differ from {args.model}: {changed}.")
    return 0
