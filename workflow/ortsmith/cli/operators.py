"""Combine models and operator configs into one config, or compare two sets of them."""

import argparse
import re
from pathlib import Path
from typing import get_args

from ortsmith.base import files
from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.config.models import ConvertSettings
from ortsmith.config.schema import Config
from ortsmith.config.targets import Family
from ortsmith.plan.operators.implied_types import with_implied_types
from ortsmith.plan.operators.required import RequiredOperators, union
from ortsmith.tools.environments import converter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = "an .onnx or .ort model, a folder of them, or an operator config"
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help=what)
    action = parser.add_mutually_exclusive_group()
    action.add_argument("-o", "--output", type=Path, metavar="FILE", help="write the config here, not to the terminal")
    action.add_argument(
        "--compare", type=Path, metavar="OTHER", help="list what only one side needs, and exit with 1 if anything"
    )
    parser.add_argument("--no-types", action="store_true", help="keep every type of each operator")
    parser.add_argument("--family", choices=get_args(Family), help="for one kind of processor (default: all)")
    add_convert_option(parser, "style")
    add_convert_option(parser, "level")
    parser.add_argument(
        "--onnxruntime",
        type=_version,
        default=Config.model_fields["onnxruntime"].default,
        metavar="VERSION",
        help="the version that you build (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> int:
    for path in filter(None, [*args.inputs, args.compare]):
        if not path.exists():
            raise OrtsmithError(f"{path} does not exist.")
    if args.output:
        _check_output(args.output, args.inputs)
    converter.activate(Cache.of_user(), args.onnxruntime)
    required = _combined(args.inputs, args)
    if args.compare:
        return _compare(required, _combined([args.compare], args))
    if args.output:
        files.write_text(args.output, required.text)
    else:
        print(required.text, end="")
    return 0


def _version(text: str) -> str:
    if not re.fullmatch(r"\d+\.\d+\.\d+", text):
        raise argparse.ArgumentTypeError(f"expected a version such as 1.21.0, not `{text}`")
    return text


def _check_output(output: Path, inputs: list[Path]) -> None:
    is_input = output.exists() and any(map(output.samefile, inputs))
    if is_input or output.is_dir() or output.suffix.lower() in (".onnx", ".ort"):
        raise OrtsmithError(f"{output} is an input, a model or a folder. Name another file for `--output`.")


def _combined(paths: list[Path], args: argparse.Namespace) -> RequiredOperators:
    from ortsmith.models.checks.needs import operators_in  # needs the converter environment

    settings = ConvertSettings(style=args.style, level=args.level)
    families = [args.family] if args.family else get_args(Family)
    required = union(part for path in paths for part in operators_in(path, settings, families))
    return required.without_types() if args.no_types else with_implied_types(required.with_every_mode())


def _compare(first: RequiredOperators, second: RequiredOperators) -> int:
    from ortsmith.models.checks.coverage import missing_operators  # needs the converter environment

    lines = [f"< {line}" for line in missing_operators(first, second)]
    lines += [f"> {line}" for line in missing_operators(second, first)]
    print("\n".join(lines) or "Both need the same operators and types.")
    return 1 if lines else 0


def add_convert_option(parser: argparse.ArgumentParser, name: str) -> None:
    field = ConvertSettings.model_fields[name]
    parser.add_argument(
        f"--{name}",
        choices=get_args(field.annotation),
        default=field.default,
        help=f"`convert.{name}` for .onnx models (default: %(default)s)",
    )
