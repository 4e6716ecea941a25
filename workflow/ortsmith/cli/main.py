"""Builds and verifies the smallest ONNX Runtime that runs your models."""

import argparse
import importlib
import logging
import sys
from collections.abc import Sequence

from ortsmith.base.errors import OrtsmithError, did_you_mean

COMMANDS = ("init", "add", "run", "doctor", "explain", "operators", "check", "decode", "export", "cache")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    try:
        args = _parse(arguments)
        return int(args.command(args))
    except (OrtsmithError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="ortsmith", description=__doc__)
    chosen = arguments[0] if arguments else "--help"
    if chosen == "--version":
        from importlib.metadata import version

        print(f"ortsmith {version('ortsmith')}")
        parser.exit()
    if chosen not in COMMANDS and not chosen.startswith("-"):
        parser.exit(2, f"ortsmith has no command `{chosen}`.{did_you_mean(chosen, COMMANDS)} See `ortsmith --help`.\n")
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    # Importing only the chosen command keeps its start quick.
    for name in [chosen] if chosen in COMMANDS else COMMANDS:
        module = importlib.import_module(f"ortsmith.cli.{name}")
        summary = (module.__doc__ or "").partition("\n")[0]
        subparser = subparsers.add_parser(name, help=summary, description=module.__doc__)
        subparser.set_defaults(command=module.run)
        module.add_arguments(subparser)
    if chosen == "run":
        # Even `--help` and `--` are Snakemake's.
        return argparse.Namespace(command=module.run, arguments=arguments[1:])
    return parser.parse_args(arguments or [chosen])


if __name__ == "__main__":
    sys.exit(main())
