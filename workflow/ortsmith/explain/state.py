"""What is known before a run: the plan, and what earlier runs left."""

from functools import cached_property

from pydantic import ValidationError

from ortsmith.layout import Layout
from ortsmith.manifest import Manifest
from ortsmith.outcomes import Requirement, Requirements
from ortsmith.plan import Plan, PlannedModel
from ortsmith.tuning.schedule import is_outdated


class State:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.layout = Layout(plan)

    @cached_property
    def unconverted(self) -> dict[str, PlannedModel]:
        """By slug."""
        models = self.plan.models.items()
        return {
            slug: model
            for slug, model in models
            if not self.layout.conversion(model).record.exists() or is_outdated(model, self.layout)
        }

    @cached_property
    def manifests(self) -> dict[str, Manifest]:
        """The last run's, for each of the plan's targets that has a readable one."""
        found = {}
        for target in self.plan.targets:
            try:
                found[target] = Manifest.read(self.layout.shipped(target).manifest)
            except (FileNotFoundError, ValidationError):
                continue
        return found

    @cached_property
    def requirements(self) -> dict[str, Requirement]:
        """By target. Empty while they depend on work that only the converter can do."""
        if self.layout.requirements.exists():
            return Requirements.read(self.layout.requirements).targets
        unprepared = any(not self.layout.training(model).record.exists() for model in self.plan.trained)
        if self.unconverted or unprepared or self.plan.config.operator_configs:
            return {}
        from ortsmith.stages.merge import requirements_of

        return requirements_of(self.layout).targets
