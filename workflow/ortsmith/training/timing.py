"""Times a model's training steps on one device."""

from collections.abc import Iterable
from dataclasses import replace

from ortsmith.bench.readiness import wait_until_ready
from ortsmith.bench.results import Latency, TrainingTrial
from ortsmith.bench.trials import NS_PER_MS
from ortsmith.config.benchmark import BenchmarkSettings
from ortsmith.devices import Device
from ortsmith.job import Job
from ortsmith.plan import PlannedModel
from ortsmith.training.trainer import Trainer
from ortsmith.verify.runner import RunError


def time_training(job: Job, device: Device, model: PlannedModel, threads: Iterable[int]) -> tuple[TrainingTrial, ...]:
    if not model.training_key:
        return ()
    trainer = Trainer.of(job, device, model)
    on_one_batch = replace(trainer, batches=trainer.batches[:1])
    return tuple(_trial(on_one_batch, count, job.plan.config.benchmark) for count in threads)


def _trial(trainer: Trainer, threads: int, settings: BenchmarkSettings) -> TrainingTrial:
    wait_until_ready(trainer.device, settings)
    try:
        with trainer.run(settings.warmups + settings.runs, threads=threads) as run:
            return TrainingTrial(
                threads=threads,
                load_ms=run.load_ns / NS_PER_MS,
                step=Latency.of([time / NS_PER_MS for time in run.step_ns[settings.warmups :]]),
                peak_memory_bytes=run.peak_bytes or None,
            )
    except RunError as error:
        return TrainingTrial(threads=threads, failure=str(error))
