"""`session_settings.json`: the options that an application should use, by device and model."""

from collections.abc import Iterable
from typing import Literal

from ortsmith.bench.results import Benchmarks, DeviceBenchmarks, ModelBenchmark, Trial
from ortsmith.devices.sensors import Hardware
from ortsmith.layout import Layout
from ortsmith.manifest import Manifest
from ortsmith.record import Record
from ortsmith.verify.options import SessionOptions

WORTHWHILE = 1.1
"""More threads cost power and crowd the application, so they must buy at least this speed-up."""


class DeviceOptions(Record):
    device: str
    hardware: Hardware
    models: dict[str, SessionOptions]
    """By slug."""


class TargetOptions(Record):
    session_config: dict[str, str]
    default: SessionOptions = SessionOptions()
    """For any other device or model. Verification uses these."""
    devices: tuple[DeviceOptions, ...]


class SessionSettings(Record):
    format_version: Literal[1] = 1
    targets: dict[str, TargetOptions]


def best_trial(model: ModelBenchmark) -> Trial | None:
    """The plainest of those that are about as fast as the fastest."""
    timed = [(trial, trial.measurement.latency.p50_ms) for trial in model.trials if trial.measurement]
    fastest = min((p50 for _, p50 in timed), default=0)
    close = [(trial, p50) for trial, p50 in timed if p50 <= fastest * WORTHWHILE]

    def cost(candidate: tuple[Trial, float]) -> tuple[int, int, float]:
        trial, p50 = candidate
        return trial.options.threads, len(trial.options.numbered_changes()), p50

    return min(close, key=cost)[0] if close else None


def recommend(layout: Layout, timings: Iterable[Benchmarks]) -> SessionSettings:
    targets = {
        benchmarks.target: TargetOptions(
            session_config=Manifest.read(layout.shipped(benchmarks.target).manifest).session_config,
            devices=tuple(map(_device_options, benchmarks.devices)),
        )
        for benchmarks in timings
    }
    return SessionSettings(targets=targets)


def _device_options(device: DeviceBenchmarks) -> DeviceOptions:
    models = {slug: trial.options for slug, model in device.models.items() if (trial := best_trial(model))}
    return DeviceOptions(device=device.device, hardware=device.hardware, models=models)
