"""What is known before a run: the plan, and what earlier runs left."""

from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from ortsmith.pipeline.publishing.damage import void_stamps
from ortsmith.plan.manifest import Manifest
from ortsmith.plan.plan import Plan, PlannedModel
from ortsmith.plan.requirement import Requirement, Requirements
from ortsmith.plan.results import Results


class State:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.results = Results(plan)
        self._void = void_stamps(self.results)

    @cached_property
    def unconverted(self) -> dict[str, PlannedModel]:
        """By slug."""
        models = self.plan.models.items()
        records = {slug: self.results.conversion(model).record for slug, model in models}
        return {slug: model for slug, model in models if not self.is_done(records[slug])}

    def is_done(self, stamp: Path) -> bool:
        return stamp.exists() and stamp not in self._void

    @cached_property
    def manifests(self) -> dict[str, Manifest]:
        """The last run's, for each of the plan's targets that has a readable one."""
        found = {}
        for target in self.plan.targets:
            try:
                found[target] = Manifest.read(self.results.shipped(target).manifest)
            except (FileNotFoundError, ValidationError):
                continue
        return found

    @cached_property
    def requirements(self) -> dict[str, Requirement]:
        """By target. Empty while they depend on work that only the converter can do."""
        if self.is_done(self.results.requirements):
            return Requirements.read(self.results.requirements).targets
        unprepared = any(not self.results.training(model).record.exists() for model in self.plan.trained)
        if self.unconverted or unprepared or self.plan.config.operator_configs:
            return {}
        from ortsmith.pipeline.requirements import requirements_of

        return requirements_of(self.results).targets
