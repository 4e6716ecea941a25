"""Run the workflow in the current folder. All arguments go to Snakemake."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import platformdirs

from ortsmith.base.errors import OrtsmithError
from ortsmith.base.package import PROJECT

SETS_CORES = re.compile(r"--(cores|jobs|profile|workflow-profile|executor)(=.*)?|-[npkFfq]*[cje].*")

TARGETS_FIRST = "A target goes before `{}`, which takes several values."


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


def check_config_arguments(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="*", type=Path, default=[])
    parser.add_argument("--config", "-C", nargs="*", default=[])
    given = parser.parse_known_args(arguments)[0]
    for entry in given.config:
        if not re.match(r"[A-Za-z_][\w-]*=", entry):
            raise OrtsmithError(f"--config: expected `name=value`, not `{entry}`. {TARGETS_FIRST.format('--config')}")
    for path in given.configfile:
        _check_file(path)


def _check_file(path: Path) -> None:
    import yaml  # slow to import, and most runs name no file

    from ortsmith.config.document import read_document

    if not path.exists():
        raise OrtsmithError(f"--configfile: there is no file {path}. {TARGETS_FIRST.format('--configfile')}")
    if path.is_fifo():  # reading it would use it up
        raise OrtsmithError(f"--configfile: {path} is a pipe, and a config is read several times. Save it as a file.")
    read_document(path)
    try:
        yaml.safe_load(path.read_text(encoding="utf-8"))
    except UnicodeDecodeError as error:
        raise OrtsmithError(f"{path}: Snakemake reads only UTF-8. Save it as UTF-8.") from error
    except (yaml.YAMLError, ValueError) as error:
        raise OrtsmithError(f"{path}: Snakemake cannot read it: {error}. Put that value in quotes.") from error
