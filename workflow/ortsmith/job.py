"""What a stage is asked to do."""

from dataclasses import dataclass
from pathlib import Path

from ortsmith.formats.choice import Formats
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

    @property
    def formats(self) -> Formats:
        return Formats.of(self.target.target, self.plan.config)

    @property
    def library(self) -> Path:
        """The shared library, which is verified and timed even where only other formats are shipped."""
        if self.formats.shared:
            return self.layout.shipped(self.subject).library
        return self.layout.runtime(self.subject, self.runtime_key).library
