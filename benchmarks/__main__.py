"""Runs benchmarks, and prints one JSON object for each case."""

import argparse
import importlib
import json
import sys
from pathlib import Path

import yaml

from benchmarks.project import CORES, SETTINGS, use_private_builds
from benchmarks.workloads import COMPARED
from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.evaluation.devices.local import LocalDevice
from ortsmith.evaluation.devices.sensors import Hardware
from ortsmith.tools.environments.converter import activate

NAMES = ("stock", "builds", "sizes", "kinds", "commands", "conformance", "mutations", "web", "service")


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="+", choices=NAMES)
    parser.add_argument("--work", type=Path, default=Path(".benchmarks"), help="scratch folder, about 2 GB")
    parser.add_argument("--auto", action="store_true", help="for `stock`: also `optimize: auto`, whose search is slow")
    parser.add_argument("--models", nargs="+", choices=COMPARED, default=COMPARED, help="for `stock`: only these")
    parser.add_argument("--cases", default="", metavar="REGEX", help="for `sizes` and `conformance`: only these")
    parser.add_argument("--settings", type=Path, metavar="FILE", help="more config, such as `onnxruntime` and `source`")
    return parser


def main() -> None:
    args = parser().parse_args()
    work = args.work.resolve()
    if args.names != ["stock"]:  # it times no build
        use_private_builds(work)
    cases = {"cases": args.cases}
    options = {"stock": {"names": args.models, "auto": args.auto}, "sizes": cases, "conformance": cases}
    SETTINGS.update(yaml.safe_load(args.settings.read_bytes()) if args.settings else {})
    if version := SETTINGS.get("onnxruntime"):  # some benchmarks convert in this process
        activate(Cache.of_user(), str(version))
    print(json.dumps({"cpu": Hardware.of(LocalDevice()).cpu, "cores": CORES}))
    try:
        for name in args.names:
            # Only `stock --auto` needs the packages of envs/benchmarks.txt.
            for row in importlib.import_module(f"benchmarks.{name}").run(work, **options.get(name, {})):
                print(json.dumps(row), flush=True)
    except OrtsmithError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
