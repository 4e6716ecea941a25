"""Snakemake reads `--configfile` and `--config` before the Snakefile, and answers a mistake with a traceback."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

from ortsmith.errors import OrtsmithError

TARGETS_FIRST = "A target goes before `{}`, which takes several values."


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
