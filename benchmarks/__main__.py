"""Runs benchmarks, and prints one JSON object for each case."""

import argparse
import json
import sys
from pathlib import Path

from benchmarks import builds, kinds, scaling, sizes
from benchmarks.project import CORES, use_private_builds
from ortsmith.devices import LocalDevice
from ortsmith.devices.sensors import Hardware
from ortsmith.errors import OrtsmithError

BENCHMARKS = {"builds": builds.run, "sizes": sizes.run, "scaling": scaling.run, "kinds": kinds.run}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="+", choices=BENCHMARKS)
    parser.add_argument("--work", type=Path, default=Path(".benchmarks"), help="scratch folder, about 2 GB")
    args = parser.parse_args()
    work = args.work.resolve()
    use_private_builds(work)
    print(json.dumps({"cpu": Hardware.of(LocalDevice()).cpu, "cores": CORES}))
    try:
        for name in args.names:
            for row in BENCHMARKS[name](work):
                print(json.dumps(row), flush=True)
    except OrtsmithError as error:
        sys.exit(str(error))


main()
