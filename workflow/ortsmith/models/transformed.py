"""Converts a model with `optimize`, once for each target."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ortsmith.base import files
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import key_of
from ortsmith.config.optimize import Step
from ortsmith.config.targets import Target
from ortsmith.models.graph.onnx_file import OnnxFile
from ortsmith.models.ort.conversion import write_optimized, write_ort
from ortsmith.models.ort.ort_file import OrtFile
from ortsmith.models.prepared import FEW_SAMPLES, PreparedModel
from ortsmith.models.transforms.graphs import NoEffect, StepError
from ortsmith.models.transforms.step_runner import StepRunner, reported
from ortsmith.models.transforms.weights import float_share
from ortsmith.plan.choices import Choices, Transformed
from ortsmith.plan.operators.required import NARROWED, OWN
from ortsmith.plan.plan import Plan, PlannedModel
from ortsmith.plan.results import Results

log = logging.getLogger(__name__)


def write_transformed(file: OnnxFile, steps: Sequence[Step], target: Target, plan: Plan, path: Path) -> OrtFile:
    """`file` has been through the steps."""
    try:
        return write_ort(file, plan.config.convert, target.family, path)
    except OrtsmithError as error:
        if not steps:
            raise
        cause = str(error).removeprefix(f"{file.where}: ").splitlines()[0]
        raise StepError(f"after `{steps[-1].name}`, {cause} Remove the step.") from error


def check_narrowed(converted: OrtFile) -> None:
    if not any((OWN, name) in converted.required.names for name in NARROWED.values()):
        raise NoEffect("`int16`: it finds no product of 32 terms and columns that ortsmith's kernels run")


def convert_transformed(
    model: PlannedModel, results: Results, prepared: PreparedModel, scratch: Path
) -> dict[str, tuple[str, OrtFile]]:
    """By target: the first one that has the same file, and that file."""
    plan, settings = results.plan, model.settings
    conversion = results.conversion(model)
    choices = Choices.of(model, results) if settings.auto else Choices()
    if settings.auto and choices.undecided(model, plan):
        raise OrtsmithError(f"{results.choices(model.slug)} changed during the run. Run again.")
    explicit = settings.optimize[len(settings.interface_steps) :]
    if any(step.static_int8 or step.balance for step in explicit) and not prepared.set_apart.count:
        log.warning("%s: %s.", model.where, FEW_SAMPLES)
    step_runner = StepRunner(prepared.file, scratch, prepared.calibration.inputs)
    made: dict[str, tuple[str, OrtFile]] = {}
    applied, converted, in_float = {}, {}, {}
    for name, planned in plan.targets.items():
        target = planned.target
        steps = choices.targets[name].steps if settings.auto else explicit
        with reported(model.where):
            if (key := key_of(steps, target.family)) in made:
                files.link_or_copy(conversion.ort(made[key][0]), conversion.ort(name))
            else:
                path, graph = conversion.ort(name), step_runner.graph(steps, target.family)
                write = partial(write_transformed, steps=steps, target=target, plan=plan, path=path)
                prover = prepared.prover.after(steps, target.family)
                made[key] = name, prover.prove(graph, target.family, write, path, conversion.checks(name))
                if prover.narrowing:
                    check_narrowed(made[key][1])
        converted[name] = made[key]
        if (graph := step_runner.graph(steps, target.family)) is not prepared.file:
            write_optimized(graph, plan.config.convert, conversion.optimized / f"{model.slug}@{name}.onnx")
        files.write_text(conversion.operators(name), made[key][1].required.text)
        applied[name] = (*settings.interface_steps, *steps)
        if any(step.is_lossy and not step.int16 for step in steps):
            in_float[name] = float_share(graph.model)
    Transformed(steps=applied, float_share=in_float, choices=choices).write(conversion.transforms)
    return converted
