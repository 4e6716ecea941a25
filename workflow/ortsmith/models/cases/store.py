"""Stores a model's cases, keeping those that judge a transform apart from those that calibrate it."""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ortsmith.config.models import ModelSettings
from ortsmith.models.cases.gate import check_tolerance
from ortsmith.models.cases.interface import inputs_of
from ortsmith.models.cases.reference import Case, generated_cases, given_cases, open_reference
from ortsmith.models.cases.rollouts import roll_out
from ortsmith.models.cases.samples import Sample, load_samples
from ortsmith.models.cases.scores import score_outputs
from ortsmith.models.cases.stepper import Stepper
from ortsmith.models.cases.values import LABELS, write_values
from ortsmith.models.graph.onnx_file import OnnxFile
from ortsmith.plan.conversion import ConversionFolder, OutputRoles

FEWEST_TO_SPLIT = 8


@dataclass(frozen=True)
class Cases:
    folder: ConversionFolder
    count: int

    @property
    def inputs(self) -> list[Path]:
        return [self.folder.inputs(case) for case in range(self.count)]


def store_cases(
    file: OnnxFile, settings: ModelSettings, judging: ConversionFolder, calibration: Path, dropped: Collection[str]
) -> tuple[int, int]:
    """Returns how many cases judge, and how many others calibrate. Those go to a folder laid out the same way.

    `dropped` names the inputs that the settings may still mention, and the model no longer has.
    """
    session, stepper = open_reference(file), Stepper.of(file, settings.state)
    if settings.samples:
        samples, split = _samples(file, settings, dropped, stepper)
        cases = given_cases(file, samples, session)
    else:
        shapes = {name: shape for name, shape in settings.shapes.items() if name not in dropped}
        cases, split = generated_cases(file, shapes, session, stepper), False
    folders, counts = (judging, ConversionFolder(calibration)), [0, 0]
    for number, first in enumerate(cases):
        # In turns, since samples are often sorted by class.
        side = number % 2 if split else 0
        calibrates = settings.learns_from_samples and (side == 1 or not split)
        for case in (first, *(roll_out(session, stepper, first, folders[side], calibrates) if stepper else ())):
            _write(case, folders[side], counts[side])
            counts[side] += 1
    if not counts[0]:
        raise file.error(f"{settings.preprocess.function} gives no sample. It must return or yield the inputs.")
    state = [pair.output for pair in stepper.stepping.pairs] if stepper and judging.stepping.exists() else []
    scores = [*score_outputs(file.model), *([file.model.graph.output[0].name] if judging.labels(0).exists() else [])]
    scores += [stepper.stepping.logits] if stepper and stepper.stepping.logits else []
    OutputRoles(scores=tuple(name for name in scores if name not in state), state=tuple(state)).write(judging.roles)
    if settings.tolerance:
        check_tolerance(settings.tolerance, file, judging)
    return counts[0], counts[1]


def _samples(
    file: OnnxFile, settings: ModelSettings, dropped: Collection[str], stepper: Stepper | None
) -> tuple[Iterator[Sample], bool]:
    """Also says whether there are enough to set every second one apart."""
    assert settings.samples
    samples = load_samples(settings.samples, file, dropped, stepper, settings.preprocess)
    if settings.tolerance and settings.tolerance.min_accuracy is not None:
        samples = _labelled(samples, file)
    if not settings.learns_from_samples:
        return samples, False
    few = list(itertools.islice(samples, FEWEST_TO_SPLIT))
    if len(few) == FEWEST_TO_SPLIT:
        return itertools.chain(few, samples), True
    halves = [[] if sample.later else _halves(sample, file) for sample in few]
    split = all(halves) and sum(map(_rows, few)) >= FEWEST_TO_SPLIT
    return iter([half for pair in halves for half in pair] if split else few), split


def _write(case: Case, folder: ConversionFolder, number: int) -> None:
    write_values(folder.inputs(number), case.inputs)
    write_values(folder.expected(number), case.expected)
    if case.labels is not None:
        write_values(folder.labels(number), {LABELS: case.labels})


def _labelled(samples: Iterator[Sample], file: OnnxFile) -> Iterator[Sample]:
    for sample in samples:
        if sample.labels is None:
            raise file.error(f"`tolerance.min_accuracy` needs an array named `{LABELS}`, and {sample.path} has none.")
        yield sample


def _rows(sample: Sample) -> int:
    """The size of the batch, if every input has the same along a dynamic first axis."""
    arrays = [*sample.inputs.values(), *([] if sample.labels is None else [sample.labels])]
    sizes = {len(array) if isinstance(array, np.ndarray) and array.ndim else 0 for array in arrays}
    return sizes.pop() if len(sizes) == 1 else 0


def _halves(sample: Sample, file: OnnxFile) -> list[Sample]:
    if _rows(sample) < 2 or not all(each.shape and isinstance(each.shape[0], str) for each in inputs_of(file)):
        return []
    return [
        Sample(
            sample.path,
            {name: np.ascontiguousarray(np.asarray(value)[rows]) for name, value in sample.inputs.items()},
            None if sample.labels is None else sample.labels[rows],
        )
        for rows in (slice(0, None, 2), slice(1, None, 2))
    ]
