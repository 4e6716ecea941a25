"""Times the shipped models on one device."""

from ortsmith.bench.history import History
from ortsmith.bench.matrix import options_for
from ortsmith.bench.results import DeviceBenchmarks, ModelBenchmark
from ortsmith.bench.trials import Trials
from ortsmith.devices import Device
from ortsmith.job import Job
from ortsmith.keys import file_digest
from ortsmith.manifest import Manifest
from ortsmith.training.timing import time_training
from ortsmith.verify.runner import Runner
from ortsmith.verify.values import describe, read_values

ATTEMPTS = 3
"""A busy moment slows one process; a regression slows them all."""


def measure_device(job: Job, manifest: Manifest, device: Device) -> DeviceBenchmarks:
    """Also adds the figures to the history."""
    settings, hardware = job.plan.config.benchmark, device.hardware()
    runner = Runner.of_shipped(job, device, manifest.session_config)
    history = History.of(job.layout.history, job.subject, device.name, hardware, settings)
    models = {}
    for slug, model in job.plan.models.items():
        ort, inputs = job.layout.shipped(job.subject).model(slug), job.layout.conversion(model).inputs(0)
        shapes = {name: describe(value) for name, value in read_values(inputs).items()}
        timer, trials = Trials(job, runner, slug), []
        for options in options_for(settings, hardware.cores, manifest.features, manifest.models[slug].bytes):
            baseline = history.baseline(slug, shapes, options)
            for _ in range(ATTEMPTS):
                trial = timer.run(options).model_copy(update={"baseline": baseline})
                if not trial.regressed:
                    break
            trials.append(trial)
        transfer = device.transfer_seconds(ort)
        models[slug] = ModelBenchmark(
            name=model.name,
            sha256=manifest.models[slug].original_sha256,
            inputs=shapes,
            transfer_ms=None if transfer is None else round(transfer * 1000, 3),
            trials=tuple(trials),
            training=time_training(job, device, model, sorted({trial.options.threads for trial in trials})),
        )
    benchmarks = DeviceBenchmarks(device=device.name, hardware=hardware, models=models)
    history.add(benchmarks, job.plan.config.app_version, file_digest(runner.library))
    return benchmarks
