"""Times one model with one set of options after another, on the stock library too, and its training steps."""

import logging
import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from ortsmith.config.benchmark import BenchmarkSettings
from ortsmith.evaluation.bench.operators import operator_times
from ortsmith.evaluation.bench.readiness import wait_until_ready
from ortsmith.evaluation.bench.timings import Generation, Latency, Measurement, OperatorTime, TrainingTrial, Trial
from ortsmith.evaluation.devices.device import Device
from ortsmith.evaluation.runner.options import SessionOptions
from ortsmith.evaluation.runner.runner import Recording, RunError, Runner, Scenario
from ortsmith.evaluation.runner.trainer import Trainer
from ortsmith.evaluation.verify.providers import try_options
from ortsmith.models.cases.values import describe, read_values
from ortsmith.models.origin.fetch import model_file
from ortsmith.plan.placement import ProviderVerdict, failed_operator
from ortsmith.plan.plan import PlannedModel
from ortsmith.plan.scenarios import Decoding, TimedInputs
from ortsmith.plan.shipment import Shipment
from ortsmith.tools.providers.registry import PROVIDERS

NS_PER_MS = 1e6
PASSES = 3
"""Of a generation, after one to warm up."""
PROFILED_WARMUPS, PROFILED_RUNS = 2, 5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trials:
    shipment: Shipment
    runner: Runner
    slug: str
    _verdicts: dict[SessionOptions, ProviderVerdict] = field(default_factory=dict)

    def run(self, options: SessionOptions, timed: TimedInputs) -> Trial:
        used, fallback = self._resolve(options)
        verdict = self._verdict(used)
        trial = Trial(
            options=options,
            state=wait_until_ready(self.runner.device, self._settings),
            provider=used.provider,
            placement=verdict.placement,
            fallback=fallback,
            unavailable=verdict.unavailable,
        )
        if verdict.problem:
            return _failed(trial, verdict.problem)
        return self._timed(trial, self.runner, self.shipment.shipped.model(self.slug), timed)

    def on_stock(self, library: Path, threads: int, timed: TimedInputs) -> Trial:
        """The original file, as someone who installs the wheel runs it."""
        trial = Trial(
            options=SessionOptions(threads=threads), state=wait_until_ready(self.runner.device, self._settings)
        )
        runner = replace(self.runner, library=library, session_config={}, companions=())
        return self._timed(trial, runner, model_file(self._model, self.shipment.plan), timed)

    def operators(self, trial: Trial, timed: TimedInputs) -> tuple[OperatorTime, ...]:
        """In a process of its own, since profiling slows every node."""
        can_profile = (
            self.shipment.target.binary != "wasm" and "profiling" not in self.shipment.plan.config.build.trimmed
        )
        if not trial.measurement or not can_profile:
            return ()
        scenario = Scenario(
            self.shipment.shipped.model(self.slug),
            self._files(timed)[:1],
            options=_as_used(trial),
            warmups=PROFILED_WARMUPS,
            runs=PROFILED_RUNS,
            profile=True,
            keeps_outputs=False,
        )
        try:
            with self.runner.run(scenario) as recording:
                profile = next(recording.folder.glob("profile_*.json"), None)
                return operator_times(profile, PROFILED_WARMUPS) if profile else ()
        except RunError as error:
            log.warning("%s has no times by operator: %s", self._model.name, error)
            return ()

    @property
    def _settings(self) -> BenchmarkSettings:
        return self.shipment.plan.config.benchmark

    @property
    def _model(self) -> PlannedModel:
        return self.shipment.plan.models[self.slug]

    def _files(self, timed: TimedInputs) -> list[Path]:
        return timed.files(self.shipment.results.conversion(self._model))

    def _timed(self, trial: Trial, runner: Runner, model: Path, timed: TimedInputs) -> Trial:
        (inputs, *steps), settings = self._files(timed), self._settings
        scenario = Scenario(model, [inputs], options=_as_used(trial), warmups=settings.warmups, runs=settings.runs)
        try:
            with runner.run(scenario) as recording:
                measured = _measured(trial, recording)
            if not timed.decoding:
                return measured
            carried = timed.decoding.carried
            passes = replace(scenario, cases=steps, warmups=1, runs=PASSES, carried=carried, keeps_outputs=False)
            with runner.run(passes) as recording:
                return measured.model_copy(update={"generation": _generation(timed.decoding, recording)})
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


def _as_used(trial: Trial) -> SessionOptions:
    return trial.options.model_copy(update={"provider": trial.provider})


def _generation(decoding: Decoding, recording: Recording) -> Generation:
    passes = [recording.run_ns[number::PASSES] for number in range(PASSES)]
    new_tokens = len(decoding.steps) - 1
    return Generation(
        context=decoding.context,
        is_guessed=decoding.is_guessed,
        new_tokens=new_tokens,
        first_token_ms=statistics.median(steps[0] for steps in passes) / NS_PER_MS,
        tokens_per_second=round(new_tokens * 1e9 / max(1, statistics.median(sum(steps[1:]) for steps in passes)), 3),
        peak_memory_bytes=recording.peak_bytes or None,
    )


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


def training_inputs(shipment: Shipment, model: PlannedModel) -> dict[str, str]:
    """The type and shape of each input of the timed batch."""
    batch = read_values(shipment.results.training(model).batches[0]) if model.training_key else {}
    return {name: describe(value) for name, value in batch.items()}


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
