"""Start a project with your models, or with the examples."""

import argparse
import os
import re
import shlex
import shutil
from pathlib import Path

from ortsmith.base import files
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.package import PROJECT

CONFIG = Path("config/config.yaml")
SCHEMA = PROJECT / "config/config.schema.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), help="default: the current folder")
    parser.add_argument(
        "--model",
        action="append",
        help="an .onnx file, a URL or a Hugging Face name, in place of the examples; may be repeated",
    )


def run(args: argparse.Namespace) -> int:
    if args.folder.suffix.lower() == ".onnx":
        raise OrtsmithError(
            f"{args.folder} would be the project's folder. To start from a model, put --model before it."
        )
    enter = "" if args.folder == Path() else f"cd {shlex.quote(str(args.folder))} && "
    if args.model:
        _start_from(args.model, args.folder)
        _copy(SCHEMA, args.folder)
        print(f"\nNext: {enter}ortsmith run")
        return 0
    examples = [path for suffix in ("onnx", "npz") for path in sorted(PROJECT.glob(f"models/*.{suffix}"))]
    # The config comes last, so that an interrupted start has none that names missing files.
    for source in [*examples, SCHEMA, PROJECT / CONFIG]:
        _copy(source, args.folder)
    print(f"\nName your models in {args.folder / CONFIG}, or keep the examples. Then: {enter}ortsmith run")
    return 0


def _copy(source: Path, folder: Path) -> None:
    destination = folder / source.relative_to(PROJECT)
    if os.path.lexists(destination):
        print(f"Kept    {destination}")
        return
    with files.atomic_path(destination) as scratch:
        shutil.copyfile(source, scratch)  # not its mode: an installed package may be read-only
    print(f"Created {destination}")


def _start_from(models: list[str], folder: Path) -> None:
    from ortsmith.cli.add import add_models  # slow to import
    from ortsmith.config.load import load_config
    from ortsmith.pipeline.adding.add import Adder, Wanted

    path, wanted = folder / CONFIG, list(map(Wanted, models))
    if os.path.lexists(path):
        add_models(folder, path, wanted)
        return
    empty = re.sub(rb"(?m)^models:\n(\n* .*\n)*", b"models:\n", (PROJECT / CONFIG).read_bytes())
    adder = Adder(folder, path, empty, load_config([PROJECT / CONFIG], {"models": {}}).config)
    lines = [line for model in wanted for line in adder.add(model)]
    files.write_bytes(path, adder.content)
    print(f"Created {path}", *lines, sep="\n")
