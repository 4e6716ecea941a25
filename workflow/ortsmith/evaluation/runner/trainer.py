"""Drives the C++ trainer on a device."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ortsmith.config.models import TrainingSettings
from ortsmith.evaluation.devices.device import Device
from ortsmith.evaluation.runner.runner import read_record, time_limit
from ortsmith.plan.manifest import ShippedFolder
from ortsmith.plan.plan import PlannedModel
from ortsmith.plan.shipment import Shipment
from ortsmith.plan.training import Course, PreparedTraining, TrainingFolder


@dataclass(frozen=True)
class TrainingRun:
    course: Course
    checkpoint: Path
    """As the device saved it, with the optimizer's state."""
    steps_done: int
    load_ns: int
    step_ns: list[int]
    peak_bytes: int


@dataclass(frozen=True)
class Trainer:
    device: Device
    program: Path
    library: Path
    shipped: ShippedFolder
    files: TrainingFolder
    """The shipped ones."""
    settings: TrainingSettings
    prepared: PreparedTraining
    batches: list[Path]

    @classmethod
    def of(cls, shipment: Shipment, device: Device, model: PlannedModel) -> Self:
        assert model.settings.training
        work, shipped = shipment.results.training(model), shipment.shipped
        prepared = PreparedTraining.read(work.record)
        program = shipment.runtime.trainer
        return cls(
            device,
            program,
            shipment.library,
            shipped,
            shipped.training(model.slug),
            model.settings.training,
            prepared,
            work.batches,
        )

    @contextmanager
    def run(self, steps: int, after: TrainingRun | None = None, threads: int = 1) -> Iterator[TrainingRun]:
        """Trains in a process of its own, taking the batches in turn. Its checkpoint lasts until the block ends."""
        checkpoint, done = (after.checkpoint, after.steps_done) if after else (self.files.checkpoint, 0)
        command: list[str | Path] = [self.program, self.library, checkpoint, *self.files.graphs]
        command += map(str, (threads, self.settings.learning_rate, steps, done))
        for companion in self.shipped.companions:
            command += ["--preload", companion]
        command += self.batches
        with tempfile.TemporaryDirectory(prefix="ortsmith-") as scratch:
            ended = self.device.execute(command, Path(scratch), time_limit(steps + 2 * len(self.batches), self.device))
            record = read_record(Path(scratch), ended, command)
            yield TrainingRun(
                course=Course(**{name: record[name].tolist() for name in Course.model_fields}),
                checkpoint=TrainingFolder(Path(scratch)).checkpoint,
                steps_done=done + steps,
                load_ns=record["load_ns"].item(),
                step_ns=record["step_ns"].tolist(),
                peak_bytes=record["peak_bytes"].item(),
            )
