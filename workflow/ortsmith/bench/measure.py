"""Times the shipped models on one device."""

import itertools
from pathlib import Path

from ortsmith.bench.history import History
from ortsmith.bench.readiness import wait_until_ready
from ortsmith.bench.results import DeviceBenchmarks, Latency, Measurement, ModelBenchmark, Trial
from ortsmith.config.schema import BenchmarkSettings
from ortsmith.devices import Device
from ortsmith.devices.sensors import Hardware
from ortsmith.job import Job
from ortsmith.keys import file_digest
from ortsmith.manifest import Manifest
from ortsmith.verify.options import SessionOptions
from ortsmith.verify.runner import RunError, Runner, Scenario
from ortsmith.verify.values import describe, read_values

NS_PER_MS = 1e6
ATTEMPTS = 3
"""A busy moment slows one process; a regression slows them all."""


def options_for(settings: BenchmarkSettings, cores: int) -> list[SessionOptions]:
    matrix = settings.matrix
    matrix["threads"] = tuple(sorted({count for count in settings.threads if count <= cores})) or (cores,)
    combinations = [dict(zip(matrix, values, strict=True)) for values in itertools.product(*matrix.values())]
    return list(map(SessionOptions.model_validate, combinations))


def measure_device(job: Job, manifest: Manifest, device: Device) -> DeviceBenchmarks:
    """Also adds the figures to the history."""
    settings, hardware = job.plan.config.benchmark, Hardware.of(device)
    runner = Runner.of_shipped(job, device, manifest.session_config)
    history = History.of(job.layout.history, job.subject, device.name, hardware, settings)
    models = {}
    for slug, model in job.plan.models.items():
        ort, inputs = job.layout.shipped(job.subject).model(slug), job.layout.conversion(model).inputs(0)
        shapes = {name: describe(value) for name, value in read_values(inputs).items()}
        trials = []
        for options in options_for(settings, hardware.cores):
            baseline = history.baseline(slug, shapes, options)
            for _ in range(ATTEMPTS):
                trial = _trial(runner, ort, inputs, options, settings).model_copy(update={"baseline": baseline})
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
        )
    benchmarks = DeviceBenchmarks(device=device.name, hardware=hardware, models=models)
    history.add(benchmarks, job.plan.config.app_version, file_digest(runner.library))
    return benchmarks


def _trial(runner: Runner, ort: Path, inputs: Path, options: SessionOptions, settings: BenchmarkSettings) -> Trial:
    state = wait_until_ready(runner.device, settings)
    scenario = Scenario(ort, [inputs], options=options, warmups=settings.warmups, runs=settings.runs)
    try:
        with runner.run(scenario) as recording:
            runs_ms = tuple(time / NS_PER_MS for time in recording.run_ns)
    except RunError as error:
        return Trial(options=options, state=state, failure=str(error))
    measurement = Measurement(
        library_ms=recording.library_ns / NS_PER_MS,
        load_ms=recording.load_ns / NS_PER_MS,
        input_ms=recording.input_ns / NS_PER_MS,
        first_run_ms=recording.first_run_ns / NS_PER_MS,
        latency=Latency.of(runs_ms),
        output_ms=recording.output_ns / NS_PER_MS,
        peak_memory_bytes=recording.peak_bytes or None,
        resident_memory_bytes=recording.resident_bytes or None,
    )
    return Trial(options=options, state=state, measurement=measurement, runs_ms=runs_ms)
