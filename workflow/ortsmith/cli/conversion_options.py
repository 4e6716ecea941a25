"""The `convert` settings as options, for commands that convert models outside the workflow."""

import argparse
from typing import get_args

from ortsmith.config.models import ConvertSettings


def add_convert_option(parser: argparse.ArgumentParser, name: str) -> None:
    field = ConvertSettings.model_fields[name]
    parser.add_argument(
        f"--{name}",
        choices=get_args(field.annotation),
        default=field.default,
        help=f"`convert.{name}` for .onnx models (default: %(default)s)",
    )
