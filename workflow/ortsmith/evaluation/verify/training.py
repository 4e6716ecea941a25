"""Judges a device's training against the stock wheel's, step for step."""

import math
import statistics
from collections.abc import Iterator
from typing import NamedTuple

from ortsmith.evaluation.runner.runner import RunError
from ortsmith.evaluation.runner.trainer import Trainer
from ortsmith.plan.manifest import ModelVerdict
from ortsmith.plan.training import Course, TrainingVerdict

SMALLEST_SCALE = 0.01
"""Of the first loss. A loss that has all but vanished is mostly rounding, so errors are measured against this."""


class Difference(NamedTuple):
    place: str
    found: float
    expected: float
    relative: float


def with_training(verdict: ModelVerdict, trainer: Trainer) -> ModelVerdict:
    """The device stops halfway and resumes in a new process. The stock wheel ran straight through."""
    settings, prepared = trainer.settings, trainer.prepared
    half = settings.steps // 2
    try:
        with trainer.run(half) as first, trainer.run(settings.steps - half, after=first) as second:
            steps = first.course.steps + second.course.steps
            course = Course(before=first.course.before, steps=steps, after=second.course.after)
    except RunError as error:
        return _failed(verdict, str(error))
    differences = list(_differences(course, prepared.expected, half))
    if wrong := next((each for each in differences if not each.relative <= settings.rtol), None):
        return _failed(
            verdict,
            f"the loss {wrong.place} is {wrong.found:.7g}, and on the stock training wheel {wrong.expected:.7g}. "
            f"`training.rtol` is {settings.rtol:g}.",
        )
    training = TrainingVerdict(
        inputs=prepared.inputs,
        trainable=prepared.trainable,
        steps=settings.steps,
        resumed_at=half,
        loss_before=statistics.fmean(course.before),
        loss_after=statistics.fmean(course.after),
        max_relative_error=max(each.relative for each in differences),
    )
    return verdict.model_copy(update={"training": training})


def _failed(verdict: ModelVerdict, problem: str) -> ModelVerdict:
    return verdict.model_copy(update={"problems": (*verdict.problems, f"training: {problem}")})


def _differences(found: Course, expected: Course, resumed_at: int) -> Iterator[Difference]:
    """In the order they happened, so that the first one points at the cause."""
    places = [
        *(f"of batch {n} before training" for n in range(len(expected.before))),
        *(f"at step {n}{' (resumed)' * (n >= resumed_at)}" for n in range(len(expected.steps))),
        *(f"of batch {n} after training" for n in range(len(expected.after))),
    ]
    floor = max(abs(expected.steps[0]) * SMALLEST_SCALE, math.ulp(1))
    for place, ours, theirs in zip(places, found.in_order, expected.in_order, strict=True):
        yield Difference(place, ours, theirs, abs(ours - theirs) / max(abs(theirs), floor))
