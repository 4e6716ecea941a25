"""Run the workflow in the current folder. All arguments go to Snakemake."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import platformdirs

from ortsmith.cli.config_arguments import check_config_arguments
from ortsmith.locations import PROJECT

SETS_CORES = re.compile(r"--(cores|jobs|profile|workflow-profile|executor)(=.*)?|-[npkFfq]*[cje].*")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("arguments", nargs=argparse.REMAINDER)


def run(args: argparse.Namespace) -> int:
    check_config_arguments(args.arguments)
    # Replacing this process leaves signals and the exit status to Snakemake.
    os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", *snakemake_arguments(args.arguments)])


def snakemake_arguments(given: Sequence[str]) -> list[str]:
    # On a cluster, `--cores all` would cap every job at this machine's cores.
    has_cores = "SNAKEMAKE_PROFILE" in os.environ or any(map(SETS_CORES.fullmatch, given))
    arguments = [*([] if has_cores else ["--cores", "all"]), "--snakefile", str(PROJECT / "Snakefile")]
    for argument in given:
        if arguments[-1] == "--profile":
            arguments.append(_profile(argument))
        elif argument.startswith("--profile="):
            arguments += ["--profile", _profile(argument.partition("=")[2])]
        else:
            arguments.append(argument)
    return arguments


def _profile(name: str) -> str:
    """A packaged profile's folder, unless the user has a profile of that name."""
    places = (Path(), platformdirs.user_config_path("snakemake"), platformdirs.site_config_path("snakemake"))
    if any((place / name).exists() for place in places):
        return name
    candidates = (Path("profiles", name), PROJECT / "profiles" / name, PROJECT / name)
    return next((str(folder) for folder in candidates if any(folder.glob("*.yaml"))), name)
