"""`session_settings.json`: the options that an application should use, by device and model."""

from collections.abc import Iterable, Sequence
from typing import Literal, Self

from ortsmith.base.records import Record
from ortsmith.evaluation.bench.timings import Benchmarks, DeviceBenchmarks, Measurement, ModelBenchmark, Trial
from ortsmith.evaluation.devices.sensors import Hardware
from ortsmith.evaluation.runner.options import SessionOptions
from ortsmith.plan.manifest import Manifest
from ortsmith.plan.results import Results

WORTHWHILE = 1.1
"""More threads cost power and crowd the application, so they must buy at least this speed-up."""


class ModelOptions(SessionOptions):
    """With all that follows from the options, so that an application need not know the rules."""

    session_threads: int
    """ONNX Runtime's own intra-op threads."""
    provider_options: dict[str, str]
    session_config: dict[str, str]
    fallback: "ModelOptions | None" = None
    """For the CPU, should adding the provider or creating the session fail."""

    @classmethod
    def of(cls, options: SessionOptions, fallback: "ModelOptions | None" = None) -> Self:
        return cls(
            **dict(options),
            session_threads=options.intra_op_threads(),
            provider_options=options.options_of_provider(),
            session_config=options.config_entries(),
            fallback=fallback,
        )


class DeviceOptions(Record):
    device: str
    hardware: Hardware
    models: dict[str, ModelOptions]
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
    return _best(model.trials)


def _best(trials: Sequence[Trial]) -> Trial | None:
    """The plainest of those that are about as fast as the fastest, but mapped where that wins."""
    # A provider that took no node would be a cost with no gain.
    timed = [
        (each, each.measurement) for each in trials if each.measurement and each.provider == each.effective_provider
    ]
    fastest = min((measured.latency.p50_ms for _, measured in timed), default=0)
    close = [(trial, measured) for trial, measured in timed if measured.latency.p50_ms <= fastest * WORTHWHILE]

    def cost(candidate: tuple[Trial, Measurement]) -> tuple[float, ...]:
        (trial, measured), options = candidate, candidate[0].options
        changes = len(options.numbered_changes())
        return options.threads, trial.provider != "cpu", changes, options.loading != "path", measured.latency.p50_ms

    if not close:
        return None
    plain, measured = min(close, key=cost)
    mapped = plain.options.model_copy(update={"loading": "mapped"})
    return next((trial for trial, its in close if trial.options == mapped and _loads_better(its, measured)), plain)


def _loads_better(mapped: Measurement, plain: Measurement) -> bool:
    """A mapped file is read in the first run instead, so that run counts."""
    starts = [each.load_ms + each.first_run_ms for each in (mapped, plain)]
    peaks = [each.peak_memory_bytes or 1 for each in (mapped, plain)]
    gains = [starts[1] / starts[0], peaks[1] / peaks[0]]
    return max(gains) >= WORTHWHILE and min(gains) >= 1 / WORTHWHILE


def recommend(results: Results, timings: Iterable[Benchmarks]) -> SessionSettings:
    targets = {
        benchmarks.target: TargetOptions(
            session_config=Manifest.read(results.shipped(benchmarks.target).manifest).session_config,
            devices=tuple(map(_device_options, benchmarks.devices)),
        )
        for benchmarks in timings
    }
    return SessionSettings(targets=targets)


def _device_options(device: DeviceBenchmarks) -> DeviceOptions:
    models = {slug: options for slug, model in device.models.items() if (options := _model_options(model.trials))}
    return DeviceOptions(device=device.device, hardware=device.hardware, models=models)


def _model_options(trials: Sequence[Trial]) -> ModelOptions | None:
    if not (best := _best(trials)):
        return None
    options = best.options.model_copy(update={"provider": best.provider})
    if best.provider == "cpu":
        return ModelOptions.of(options)
    on_cpu = _model_options([trial for trial in trials if trial.provider == "cpu"])
    return ModelOptions.of(options, on_cpu or ModelOptions.of(SessionOptions()))
