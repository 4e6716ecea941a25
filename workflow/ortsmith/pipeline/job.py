"""What a stage is asked to do, and how it gets the plan: as a file, with its addresses apart in the environment."""

import itertools
import os
from dataclasses import dataclass
from pathlib import Path

from ortsmith.base import files
from ortsmith.base.keys import key_of
from ortsmith.plan.plan import Plan, PlannedModel
from ortsmith.plan.results import Results
from ortsmith.plan.shipment import Shipment

FOLDER = Path(".snakemake/ortsmith")
ADDRESS = "ORTSMITH_ADDRESS_{}"


@dataclass(frozen=True)
class Job:
    plan: Plan
    wildcard: str
    """A model's id, a target's name, an environment's name, or nothing."""
    threads: int
    done: Path
    """The keyed file that tells Snakemake the job is done. The worker creates it if the stage has not."""

    @property
    def results(self) -> Results:
        return Results(self.plan)

    @property
    def model(self) -> PlannedModel:
        return self.plan.model_by_id(self.wildcard)

    @property
    def shipment(self) -> Shipment:
        return Shipment.of(self.plan, self.wildcard, self.threads)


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
