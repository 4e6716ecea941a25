"""The plan as jobs get it: a file, and its addresses apart in the environment, since they may hold passwords."""

import itertools
import os
from pathlib import Path

from ortsmith import files
from ortsmith.keys import key_of
from ortsmith.plan import Plan

FOLDER = Path(".snakemake/ortsmith")
ADDRESS = "ORTSMITH_ADDRESS_{}"


def store_plan(plan: Plan) -> Path:
    addresses: list[str] = []
    text = plan.model_dump_json(context=addresses)
    os.environ.update({ADDRESS.format(number): address for number, address in enumerate(addresses)})
    path = FOLDER / f"{key_of(text)}.json"
    if not path.exists() or path.read_bytes() != text.encode():
        files.write_text(path, text)
    return path


def read_plan(path: Path) -> Plan:
    values = map(os.environ.get, map(ADDRESS.format, itertools.count()))
    return Plan.model_validate_json(
        path.read_bytes(), context=list(itertools.takewhile(lambda v: v is not None, values))
    )
