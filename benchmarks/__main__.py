"""Runs benchmarks, and prints one JSON object for each case."""

import argparse
import importlib
import json
import sys
from pathlib import Path

from benchmarks.project import CORES, use_private_builds
from ortsmith.base.errors import OrtsmithError
from ortsmith.evaluation.devices.local import LocalDevice
from ortsmith.evaluation.devices.sensors import Hardware

NAMES = ("builds", "sizes", "kinds", "transforms", "commands", "conformance", "mutations", "web", "service")


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="+", choices=NAMES)
    parser.add_argument("--work", type=Path, default=Path(".benchmarks"), help="scratch folder, about 2 GB")
    parser.add_argument(
        "--upstream", type=Path, nargs="+", default=(), help="for `transforms`: libraries that the recipe has built"
    )
    return parser


def main() -> None:
    args = parser().parse_args()
    work = args.work.resolve()
    use_private_builds(work)
    print(json.dumps({"cpu": Hardware.of(LocalDevice()).cpu, "cores": CORES}))
    try:
        for name in args.names:
            options = {"upstream": args.upstream} if name == "transforms" else {}
            # Only `transforms` needs the packages of envs/benchmarks.txt.
            for row in importlib.import_module(f"benchmarks.{name}").run(work, **options):
                print(json.dumps(row), flush=True)
    except OrtsmithError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
