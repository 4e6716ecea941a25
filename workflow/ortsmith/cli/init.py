"""Start a project with the default config and its example model."""

import argparse
import os
import shlex
import shutil
from pathlib import Path

from ortsmith.base import files
from ortsmith.base.package import PROJECT

CONFIG = Path("config/config.yaml")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), help="default: the current folder")


def run(args: argparse.Namespace) -> int:
    examples = [path for suffix in ("onnx", "npz") for path in sorted(PROJECT.glob(f"models/*.{suffix}"))]
    # The config comes last, so that an interrupted start has none that names missing files.
    for source in [*examples, PROJECT / "config/config.schema.json", PROJECT / CONFIG]:
        destination = args.folder / source.relative_to(PROJECT)
        if os.path.lexists(destination):
            print(f"Kept    {destination}")
            continue
        with files.atomic_path(destination) as scratch:
            shutil.copyfile(source, scratch)  # not its mode: an installed package may be read-only
        print(f"Created {destination}")
    enter = "" if args.folder == Path() else f"cd {shlex.quote(str(args.folder))} && "
    print(f"\nName your models in {args.folder / CONFIG}, or keep the examples. Then: {enter}ortsmith run")
    return 0
