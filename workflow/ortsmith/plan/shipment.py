"""One target of a plan, once its operators are known: all that shipping, verifying and timing it need."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ortsmith.config.targets import Target
from ortsmith.plan.manifest import ShippedFolder
from ortsmith.plan.plan import Plan, PlannedTarget
from ortsmith.plan.requirement import Requirement, Requirements
from ortsmith.plan.results import Results
from ortsmith.plan.runtime import RuntimeFolder


@dataclass(frozen=True)
class Shipment:
    plan: Plan
    planned: PlannedTarget
    requirement: Requirement
    threads: int = 1

    @classmethod
    def of(cls, plan: Plan, target: str, threads: int = 1) -> Self:
        return cls(plan, plan.targets[target], Requirements.read(Results(plan).requirements).targets[target], threads)

    @property
    def results(self) -> Results:
        return Results(self.plan)

    @property
    def target(self) -> Target:
        return self.planned.target

    @property
    def name(self) -> str:
        return self.target.name

    @property
    def runtime_key(self) -> str:
        return self.requirement.runtime_key(self.planned)

    @property
    def runtime(self) -> RuntimeFolder:
        return self.results.runtime(self.name, self.runtime_key)

    @property
    def shipped(self) -> ShippedFolder:
        return self.results.shipped(self.name)

    @property
    def library(self) -> Path:
        """The shared library, which is verified and timed even where only other formats are shipped."""
        return self.shipped.library if "shared" in self.planned.formats else self.runtime.library

    @property
    def custom_libraries(self) -> list[Path]:
        return self.results.shipped_custom_libraries(self.name)

    @property
    def session_config(self) -> dict[str, str]:
        """Entries that an application must add to its session options."""
        config = self.plan.config
        if config.convert.style == "Runtime" and tuple(map(int, config.onnxruntime.split("."))) >= (1, 30):
            return {"session.enable_saved_runtime_optimizations": "1"}
        return {}
