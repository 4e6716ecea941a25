"""Times one model with one set of options after another, and its training steps."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ortsmith.config.benchmark import BenchmarkSettings
from ortsmith.evaluation.bench.readiness import wait_until_ready
from ortsmith.evaluation.bench.timings import Latency, Measurement, TrainingTrial, Trial
from ortsmith.evaluation.devices.device import Device
from ortsmith.evaluation.runner.options import SessionOptions
from ortsmith.evaluation.runner.runner import Recording, RunError, Runner, Scenario
from ortsmith.evaluation.runner.trainer import Trainer
from ortsmith.evaluation.verify.providers import try_options
from ortsmith.plan.placement import ProviderVerdict, failed_operator
from ortsmith.plan.plan import PlannedModel
from ortsmith.plan.shipment import Shipment
from ortsmith.tools.providers.registry import PROVIDERS

NS_PER_MS = 1e6


@dataclass(frozen=True)
class Trials:
    shipment: Shipment
    runner: Runner
    slug: str
    _verdicts: dict[SessionOptions, ProviderVerdict] = field(default_factory=dict)

    def run(self, options: SessionOptions) -> Trial:
        settings, results = self.shipment.plan.config.benchmark, self.shipment.results
        used, fallback = self._resolve(options)
        verdict = self._verdict(used)
        trial = Trial(
            options=options,
            state=wait_until_ready(self.runner.device, settings),
            provider=used.provider,
            placement=verdict.placement,
            fallback=fallback,
            unavailable=verdict.unavailable,
        )
        if verdict.problem:
            return _failed(trial, verdict.problem)
        ort = results.shipped(self.shipment.name).model(self.slug)
        inputs = results.conversion(self.shipment.plan.models[self.slug]).inputs(0)
        scenario = Scenario(ort, [inputs], options=used, warmups=settings.warmups, runs=settings.runs)
        try:
            with self.runner.run(scenario) as recording:
                return _measured(trial, recording)
        except RunError as error:
            return _failed(trial, str(error))

    def _resolve(self, options: SessionOptions) -> tuple[SessionOptions, str | None]:
        """The options with a provider in place of `auto`, and why that is the CPU's."""
        if options.provider != "auto":
            return options, None
        built, reasons = self.shipment.requirement.features.providers, []
        for provider, its in PROVIDERS.items():
            if its.tried_by_auto == "never" or (its.tried_by_auto == "if built" and provider not in built):
                continue
            candidate = options.model_copy(update={"provider": provider})
            if not (problem := self._verdict(candidate).problem):
                return candidate, None
            reasons.append(f"{provider}: {problem}")
        return options.model_copy(update={"provider": "cpu"}), "; ".join(reasons)

    def _verdict(self, options: SessionOptions) -> ProviderVerdict:
        """A provider or a way of loading can change the outputs, and wrong outputs are not worth timing."""
        if (options.provider, options.loading) == ("cpu", "path"):
            return ProviderVerdict()
        risky = SessionOptions(**options.model_dump(include={"provider", "loading", "optimization_level"}))
        if risky not in self._verdicts:
            self._verdicts[risky] = try_options(self.shipment, self.runner, self.slug, risky)
        return self._verdicts[risky]


def _failed(trial: Trial, problem: str) -> Trial:
    return trial.model_copy(update={"failure": problem, "failed_operator": failed_operator(problem)})


def _measured(trial: Trial, recording: Recording) -> Trial:
    runs_ms = tuple(time / NS_PER_MS for time in recording.run_ns)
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
    return trial.model_copy(update={"measurement": measurement, "runs_ms": runs_ms})


def time_training(
    shipment: Shipment, device: Device, model: PlannedModel, threads: Iterable[int]
) -> tuple[TrainingTrial, ...]:
    if not model.training_key:
        return ()
    trainer = Trainer.of(shipment, device, model)
    on_one_batch = replace(trainer, batches=trainer.batches[:1])
    return tuple(_trial(on_one_batch, count, shipment.plan.config.benchmark) for count in threads)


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
