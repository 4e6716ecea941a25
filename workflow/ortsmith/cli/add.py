"""Add a model to the config, pinned by its digest, and say what it adds to the runtime."""

import argparse
import shutil
from pathlib import Path

from ortsmith.base import files
from ortsmith.base.errors import OrtsmithError
from ortsmith.config.load import DEFAULT_CONFIG, load_config
from ortsmith.pipeline.adding.add import Adder, Wanted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="an .onnx file, a URL, or a Hugging Face name: owner/name")
    parser.add_argument("--name", help="its name in the config (default: the file's or the repository's)")
    parser.add_argument("--path", metavar="FILE", help="which .onnx file of a Hugging Face repository")
    parser.add_argument("--samples", metavar="PATH", help="real inputs to verify with")
    parser.add_argument(
        "--configfile", type=Path, default=DEFAULT_CONFIG, metavar="FILE", help="(default: %(default)s)"
    )


def run(args: argparse.Namespace) -> int:
    add_models(Path(), args.configfile, [Wanted(args.model, args.name, args.path, args.samples)])
    return 0


def add_models(project: Path, path: Path, models: list[Wanted]) -> None:
    """To a config that exists."""
    config, before = load_config([path]).config, path.read_bytes()
    adder = Adder(project, path, before, config)
    lines = [line for model in models for line in adder.add(model)]
    if path.read_bytes() != before:
        raise OrtsmithError(f"{path} was saved while the model was checked. Run the command again.")
    with files.atomic_path(path.resolve()) as scratch:  # a link stays one
        scratch.write_bytes(adder.content)
        shutil.copymode(path, scratch)
    print(*lines, sep="\n")
