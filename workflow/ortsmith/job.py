"""What a stage is asked to do."""

from dataclasses import dataclass
from pathlib import Path

from ortsmith.layout import Layout
from ortsmith.outcomes import Requirement, Requirements
from ortsmith.plan import Plan, PlannedModel, PlannedTarget


@dataclass(frozen=True)
class Job:
    plan: Plan
    subject: str
    """A model's id, a target's name, an environment's name, or nothing."""
    threads: int
    done: Path
    """The keyed file that tells Snakemake the job is done. The worker creates it if the stage has not."""

    @property
    def layout(self) -> Layout:
        return Layout(self.plan)

    @property
    def model(self) -> PlannedModel:
        return self.plan.model_by_id(self.subject)

    @property
    def target(self) -> PlannedTarget:
        return self.plan.targets[self.subject]

    @property
    def requirement(self) -> Requirement:
        return Requirements.read(self.layout.requirements).targets[self.subject]

    @property
    def runtime_key(self) -> str:
        return self.requirement.runtime_key(self.target)
