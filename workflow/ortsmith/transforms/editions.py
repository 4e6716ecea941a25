"""From a list of steps to one target's `.ort` file."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ortsmith.config.optimize import Step
from ortsmith.errors import OrtsmithError
from ortsmith.models.conversion import write_ort
from ortsmith.operators.ort_file import OrtFile
from ortsmith.plan import Plan
from ortsmith.targets import Target
from ortsmith.transforms import layout
from ortsmith.transforms.blocked import DOMAIN
from ortsmith.transforms.graphs import NoEffect, StepError
from ortsmith.transforms.workshop import Workshop


def steps_for(steps: Sequence[Step], target: Target) -> tuple[Step, ...]:
    return tuple(step for step in steps if not step.nchwc or layout.takes_blocks(target))


def write_edition(
    workshop: Workshop, steps: Sequence[Step], target: Target, plan: Plan, path: Path, recorded: bool = False
) -> OrtFile:
    """Steps that the search has `recorded` were checked against the runtime's source, so they need no download."""
    file, settings = workshop.graph(steps, target.family), plan.config.convert
    if not any(step.nchwc for step in steps):
        try:
            return write_ort(file, settings, target.family, path)
        except OrtsmithError as error:
            if not steps:
                raise
            cause = str(error).removeprefix(f"{file.where}: ").splitlines()[0]
            raise StepError(f"after `{steps[-1].name}`, {cause} Remove the step.") from error
    layout.check_settings(plan)
    if layout.has_convolutions(file):
        if not recorded:
            layout.check_source(plan)
        converted = write_ort(file, settings, target.family, path, partial(layout.save_blocked, plan))
        if any(operator.domain == DOMAIN for operator in converted.required):
            return converted
    raise NoEffect("`nchwc`: it finds no float convolution that can take this layout")
