"""Converts a model with `optimize`, once for each target."""

import logging
from pathlib import Path

from ortsmith import files
from ortsmith.errors import OrtsmithError
from ortsmith.job import Job
from ortsmith.keys import key_of
from ortsmith.models.conversion import write_optimized
from ortsmith.models.subject import FEW_SAMPLES, Subject
from ortsmith.operators.ort_file import OrtFile
from ortsmith.transforms.editions import steps_for, write_edition
from ortsmith.transforms.workshop import Workshop, reported
from ortsmith.tuning.choices import Choices, Transformed

log = logging.getLogger(__name__)


def convert_transformed(job: Job, subject: Subject, scratch: Path) -> list[OrtFile]:
    model, plan, settings = job.model, job.plan, job.model.settings
    conversion = job.layout.conversion(model)
    choices = Choices.of(model, job.layout) if settings.auto else Choices()
    if settings.auto and choices.undecided(model, plan):
        raise OrtsmithError(f"{job.layout.choices(model.slug)} changed during the run. Run again.")
    explicit = settings.optimize[len(settings.interface_steps) :]
    if any(step.static_int8 for step in explicit) and not subject.set_apart.count:
        log.warning("%s: %s.", model.where, FEW_SAMPLES)
    workshop = Workshop(subject.file, scratch, subject.calibration.inputs)
    made: dict[str, tuple[str, OrtFile]] = {}
    applied = {}
    for name, planned in plan.targets.items():
        target = planned.target
        steps = steps_for(choices.targets[name].steps if settings.auto else explicit, target)
        with reported(model.where):
            if (key := key_of(steps, target.family)) in made:
                files.copy(conversion.ort(made[key][0]), conversion.ort(name))
            else:
                made[key] = (
                    name,
                    write_edition(workshop, steps, target, plan, conversion.ort(name), bool(settings.auto)),
                )
        if (graph := workshop.graph(steps, target.family)) is not subject.file:
            write_optimized(graph, plan.config.convert, conversion.optimized / f"{model.slug}@{name}.onnx")
        files.write_text(conversion.operators(name), made[key][1].required.text)
        applied[name] = (*settings.interface_steps, *steps)
    Transformed(steps=applied, choices=choices).write(conversion.transforms)
    return [converted for _, converted in made.values()]
