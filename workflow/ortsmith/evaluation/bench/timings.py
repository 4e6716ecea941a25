"""`benchmarks/<target>.json`. Times are in milliseconds."""

import math
import statistics
from collections.abc import Iterator, Sequence
from typing import Literal, Self

from ortsmith.base.records import Record
from ortsmith.config.benchmark import BenchmarkSettings, ProviderMode
from ortsmith.evaluation.devices.sensors import Hardware, State
from ortsmith.evaluation.runner.options import SessionOptions
from ortsmith.plan.placement import Placement
from ortsmith.plan.scenarios import describe_inputs


class Latency(Record):
    mean_ms: float
    min_ms: float
    p25_ms: float
    p50_ms: float
    p75_ms: float
    p95_ms: float
    max_ms: float

    @classmethod
    def of(cls, runs_ms: Sequence[float]) -> Self:
        ordered = sorted(runs_ms)
        ranks = {f"p{rank}_ms": ordered[math.ceil(len(ordered) * rank / 100) - 1] for rank in (25, 50, 75, 95)}
        return cls(mean_ms=round(statistics.fmean(ordered), 6), min_ms=ordered[0], max_ms=ordered[-1], **ranks)


class Measurement(Record):
    library_ms: float
    load_ms: float
    input_ms: float
    first_run_ms: float
    latency: Latency
    output_ms: float
    peak_memory_bytes: int | None
    resident_memory_bytes: int | None


class Generation(Record):
    """A prompt, and then one token at a time, in the runner's own loop. Times are medians over its passes."""

    context: int
    """The prompt's tokens."""
    is_guessed: bool
    """Neither a sample nor a setting gave that length."""
    new_tokens: int
    first_token_ms: float
    tokens_per_second: float
    peak_memory_bytes: int | None

    @property
    def setting(self) -> str:
        return f"a prompt of {self.context}{' (guessed)' * self.is_guessed}, then {self.new_tokens} tokens"


class OperatorTime(Record):
    """All of a model's nodes of one operator, in one run."""

    operator: str
    nodes: int
    ms: float
    share: float


class Baseline(Record):
    """What the history expects of a trial."""

    p50_ms: float
    noise_ms: float
    limit_ms: float | None
    """The slowest median that passes. None without `max_slowdown`."""
    entries: tuple[str, ...]
    """The history's files that it comes from."""


class Trial(Record):
    """One model with one set of options, in a process of its own. It has a measurement or a failure."""

    options: SessionOptions
    state: State
    """Just before it started."""
    provider: ProviderMode = "cpu"
    """The one that was added to the session. For `auto`, the one that it came to."""
    placement: Placement | None = None
    """None where the CPU's was the only provider."""
    fallback: str | None = None
    """Why `auto` came to the CPU."""
    unavailable: bool = False
    failure: str | None = None
    failed_operator: str | None = None
    measurement: Measurement | None = None
    runs_ms: tuple[float, ...] = ()
    """In the order they ran."""
    generation: Generation | None = None
    baseline: Baseline | None = None

    @property
    def effective_provider(self) -> str:
        return self.placement.effective if self.placement else "cpu"

    @property
    def where(self) -> str | None:
        """Where it ran, if that is not plain from the options."""
        return f"fell back to cpu ({self.fallback})" if self.fallback else str(self.placement or "") or None

    @property
    def change(self) -> float | None:
        """Of the median, as a share of the baseline's."""
        if not (self.measurement and self.baseline and self.baseline.p50_ms):
            return None
        return self.measurement.latency.p50_ms / self.baseline.p50_ms - 1

    @property
    def regressed(self) -> bool:
        limit = self.baseline.limit_ms if self.baseline else None
        return bool(self.measurement and limit is not None and self.measurement.latency.p50_ms > limit)

    @property
    def problem(self) -> str | None:
        if self.measurement and self.baseline and self.regressed:
            now, before = format_ms(self.measurement.latency.p50_ms), format_ms(self.baseline.p50_ms)
            return f"the median rose from {before} to {now}, over the limit of {format_ms(self.baseline.limit_ms or 0)}"
        return self.failure


class TrainingTrial(Record):
    """A step is the forward and backward pass, the optimizer and the gradient reset, on the first batch."""

    threads: int
    failure: str | None = None
    load_ms: float | None = None
    step: Latency | None = None
    peak_memory_bytes: int | None = None


class ModelBenchmark(Record):
    """Of one scenario. That of a model's first holds the others."""

    name: str
    sha256: str
    """Of the original `.onnx` file."""
    scenario: str | None = None
    inputs: dict[str, str]
    """The type and shape of each timed input."""
    guessed: tuple[str, ...] = ()
    """The inputs with a size that neither the model nor its settings give."""
    transfer_ms: float | None
    trials: tuple[Trial, ...]
    stock: Trial | None = None
    """The original model on the stock library, with the first trial's threads."""
    operators: tuple[OperatorTime, ...] = ()
    """With the first trial's options, slowest first."""
    training: tuple[TrainingTrial, ...] = ()
    training_inputs: dict[str, str] = {}
    further_scenarios: tuple["ModelBenchmark", ...] = ()

    @property
    def scenarios(self) -> tuple["ModelBenchmark", ...]:
        return self, *self.further_scenarios

    @property
    def label(self) -> str:
        return scenario_label(self.name, self.scenario)

    @property
    def described_inputs(self) -> str:
        return describe_inputs(self.inputs, self.guessed)


class DeviceBenchmarks(Record):
    device: str
    hardware: Hardware
    models: dict[str, ModelBenchmark]
    """By slug."""
    stock_library_bytes: int | None = None
    stock_skipped: str | None = None
    """Why the device has no stock library to compare with."""

    @property
    def scenarios(self) -> list[ModelBenchmark]:
        return [scenario for model in self.models.values() for scenario in model.scenarios]


class Benchmarks(Record):
    format_version: Literal[1] = 1
    target: str
    settings: BenchmarkSettings
    skipped: str | None = None
    """Why this machine gave no timings, where it should have or no other device did."""
    devices: tuple[DeviceBenchmarks, ...] = ()

    def trials(self) -> Iterator[tuple[DeviceBenchmarks, ModelBenchmark, Trial]]:
        for device in self.devices:
            for model in device.scenarios:
                for trial in model.trials:
                    yield device, model, trial

    @property
    def problems(self) -> list[str]:
        """Each failure and regression."""
        training = [
            f"{model.name} on {device.device}: training: {trial.failure}"
            for device in self.devices
            for model in device.models.values()
            for trial in model.training
            if trial.failure
        ]
        return training + [
            f"{model.label} on {device.device} with {trial.options}: {trial.problem}"
            for device, model, trial in self.trials()
            if trial.problem
        ]


def scenario_label(model: str, scenario: str | None) -> str:
    return f"{model} ({scenario})" if scenario else model


def format_ms(milliseconds: float) -> str:
    return f"{milliseconds:.3g} ms" if milliseconds < 99.95 else f"{milliseconds:,.0f} ms"
