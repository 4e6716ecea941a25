"""Times one model with one set of options after another."""

from dataclasses import dataclass, field

from ortsmith.bench.readiness import wait_until_ready
from ortsmith.bench.results import Latency, Measurement, Trial
from ortsmith.config.build import Provider
from ortsmith.job import Job
from ortsmith.placement import ProviderVerdict, failed_operator
from ortsmith.verify.options import SessionOptions
from ortsmith.verify.providers import try_options
from ortsmith.verify.runner import Recording, RunError, Runner, Scenario

NS_PER_MS = 1e6


@dataclass(frozen=True)
class Trials:
    job: Job
    runner: Runner
    slug: str
    _verdicts: dict[SessionOptions, ProviderVerdict] = field(default_factory=dict)

    def run(self, options: SessionOptions) -> Trial:
        settings, layout = self.job.plan.config.benchmark, self.job.layout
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
        ort = layout.shipped(self.job.subject).model(self.slug)
        inputs = layout.conversion(self.job.plan.models[self.slug]).inputs(0)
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
        candidates: list[Provider] = ["qnn", "nnapi"] if self.job.requirement.features.qnn else ["nnapi"]
        reasons = []
        for provider in candidates:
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
            self._verdicts[risky] = try_options(self.job, self.runner, self.slug, risky)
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
