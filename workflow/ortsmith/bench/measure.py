"""Times one model."""

from pathlib import Path

from ortsmith.bench.results import Latency, Measurement, ModelBenchmark
from ortsmith.config.schema import BenchmarkSettings
from ortsmith.verify.runner import Runner, Scenario
from ortsmith.verify.values import describe, read_values

NS_PER_MS = 1e6


def measure(runner: Runner, ort: Path, inputs: Path, settings: BenchmarkSettings) -> ModelBenchmark:
    scenario = Scenario(ort, [inputs], threads=settings.threads, warmups=settings.warmups, runs=settings.runs)
    with runner.run(scenario) as recording:
        runs_ms = tuple(time / NS_PER_MS for time in recording.run_ns)
        measurement = Measurement(
            inputs={name: describe(value) for name, value in read_values(inputs).items()},
            load_ms=recording.load_ns / NS_PER_MS,
            latency=Latency.of(runs_ms),
            peak_memory_bytes=recording.peak_bytes,
        )
    return ModelBenchmark(measurement=measurement, runs_ms=runs_ms)
