"""`summary.json`: sizes, verdicts and latency of every target and model. Sizes are in bytes."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from ortsmith.base.records import Record
from ortsmith.config.optimize import Step, describe_steps
from ortsmith.evaluation.bench.timings import Benchmarks, Measurement, scenario_label
from ortsmith.evaluation.devices.sensors import Hardware
from ortsmith.evaluation.report.failed import FailedRun
from ortsmith.evaluation.report.headlines import Headline
from ortsmith.evaluation.report.sizes import (
    bytes_by_model,
    bytes_by_operator,
    format_size,
    operator_name,
    uses_by_model,
)
from ortsmith.evaluation.runner.options import SessionOptions
from ortsmith.models.origin.discover import variant_name
from ortsmith.plan.choices import Choice, Transformed
from ortsmith.plan.manifest import Manifest, ModelVerdict, Status
from ortsmith.plan.results import Results


class Conditions(Record):
    """Of the headline timings: the first trial on the first device."""

    device: str
    hardware: Hardware
    options: SessionOptions

    def __str__(self) -> str:
        return f"{self.device} ({self.hardware}) with {self.options}"


class ModelSummary(Record):
    name: str
    original_bytes: int
    ort_bytes: int
    adds_bytes: int | None
    """To the library. None where the engine cannot tell."""
    status: Status
    verdict: ModelVerdict | None
    doubts: tuple[str, ...] = ()
    """Why it is `inconclusive`."""
    benchmark: Measurement | None
    timings: tuple[Headline, ...] = ()
    """Of each scenario. `benchmark` is the first one's."""
    steps: tuple[Step, ...] = ()
    float_share: float | None = None
    has_variants: bool = False
    """It is a variant, or the model that some are of."""
    choice: Choice | None = None
    """What `optimize: auto` tried."""

    @property
    def described_steps(self) -> str:
        left = "" if self.float_share is None else f", with {self.float_share:.0%} of the weights left in float32"
        return describe_steps(self.steps) + left

    @property
    def notes(self) -> list[str]:
        steps = [self.described_steps] if self.steps or self.choice else []
        caveats = [caveat for source in (self.choice, self.verdict) if source for caveat in source.caveats]
        return [*steps, *caveats, *self.doubts]


class OperatorSummary(Record):
    adds_bytes: int | None
    models: tuple[str, ...]
    """The slugs of those that use it."""


class TargetSummary(Record):
    engine: str
    toolchain: str
    stripped_bytes: int
    compressed_bytes: int
    components: dict[str, int]
    operators: dict[str, OperatorSummary]
    edits: dict[str, str]
    status: Status
    unverified_reason: str | None
    unverified_formats: dict[str, str | None] = {}
    """The reason for each, by file."""
    proxy: str | None = None
    """The Linux target whose build ran the models, in the place of this library."""
    verified_on: str | None
    also_verified_on: tuple[str, ...]
    provider_problems: tuple[str, ...] = ()
    emulated: bool
    benchmark: Conditions | None
    benchmark_skipped: str | None
    benchmark_problems: tuple[str, ...]
    stock_library_bytes: int | None = None
    stock_skipped: str | None = None
    models: dict[str, ModelSummary]
    """By slug."""

    @property
    def transformed(self) -> list[ModelSummary]:
        return [model for model in self.models.values() if model.steps or model.has_variants]

    @property
    def verdict(self) -> str:
        if self.proxy:
            return f"{self.status} on a {self.proxy} build{f' under {self.verified_on}' if self.emulated else ''}"
        if self.emulated:
            return f"{self.status} under {self.verified_on}"
        if self.verified_on in (None, "local") and not self.also_verified_on:
            return self.status
        return f"{self.status} on {', '.join([str(self.verified_on), *self.also_verified_on])}"

    @property
    def notes(self) -> list[str]:
        """What a reader of the figures must also know."""
        notes = [f"Unverified: {self.unverified_reason}"] if self.unverified_reason else []
        notes += [f"{file} is unverified: {reason}" for file, reason in self.unverified_formats.items()]
        notes += [f"Timed on {self.benchmark}"] if self.benchmark else []
        if self.stock_library_bytes:
            notes.append(
                f"Stock is the original model on the wheel's library of {format_size(self.stock_library_bytes)}"
            )
        notes += [f"No stock figures: {self.stock_skipped}"] if self.stock_skipped else []
        if self.benchmark_skipped:
            notes.append(f"No timings{' on this machine' if self.benchmark else ''}: {self.benchmark_skipped}")
        notes += self.provider_problems
        notes += [f"Benchmark of {problem}" for problem in self.benchmark_problems]
        for model in self.models.values():
            notes += [f"{model.name}: {note}" for note in model.notes]
            for each in model.timings:
                notes += [f"{scenario_label(model.name, each.scenario)}: {note}" for note in each.notes]
        return notes


class Summary(Record):
    format_version: Literal[1] = 1
    onnxruntime: str
    targets: dict[str, TargetSummary]
    failed: FailedRun | None = None


def summarize(results: Results, timings: Iterable[Benchmarks]) -> Summary:
    targets = {benchmarks.target: _target_summary(results, benchmarks) for benchmarks in timings}
    return Summary(onnxruntime=results.plan.config.onnxruntime, targets=targets)


def _target_summary(results: Results, benchmarks: Benchmarks) -> TargetSummary:
    target = benchmarks.target
    manifest = Manifest.read(results.shipped(target).manifest)
    headlines = (
        Conditions(device=device.device, hardware=device.hardware, options=trial.options)
        for device, _, trial in benchmarks.trials()
    )
    sizes, verification = manifest.runtime.sizes, manifest.verification
    uses = uses_by_model(results, target)
    by_model, by_operator = bytes_by_model(sizes, uses), bytes_by_operator(sizes)
    users = defaultdict(list)
    varied = {
        each
        for name, settings in results.plan.config.models.items()
        for variant in settings.variants
        for each in (name, variant_name(name, variant))
    }
    models, first = {}, next(iter(benchmarks.devices), None)
    for slug, shipped in manifest.models.items():
        for operator in {operator_name(use.domain, use.name) for use in uses[slug]}:
            users[operator].append(slug)
        models[slug] = ModelSummary(
            name=shipped.name,
            original_bytes=shipped.original_bytes,
            ort_bytes=shipped.bytes,
            adds_bytes=by_model.get(slug),
            status=verification.status_of(slug),
            doubts=tuple(doubt.rstrip(".") for doubt in verification.doubts_about(slug)),
            verdict=verification.models.get(slug),
            steps=shipped.steps,
            float_share=shipped.float_share,
            has_variants=shipped.name in varied,
            choice=Transformed.at(results.conversion(results.plan.models[slug]).transforms).choices.targets.get(target),
            benchmark=first.models[slug].trials[0].measurement if first else None,
            timings=tuple(map(Headline.of, first.models[slug].scenarios)) if first else (),
        )
    return TargetSummary(
        engine=manifest.runtime.engine,
        toolchain=manifest.runtime.toolchain,
        stripped_bytes=sizes.stripped,
        compressed_bytes=sizes.compressed,
        components=dict(sorted(sizes.components.items(), key=lambda item: -item[1])),
        operators={
            operator: OperatorSummary(adds_bytes=by_operator.get(operator), models=tuple(users.get(operator, ())))
            for operator in dict.fromkeys([*by_operator, *sorted(users)])
        },
        edits=manifest.runtime.edits,
        status=verification.status,
        unverified_reason=verification.reason,
        unverified_formats=verification.unverified_formats,
        proxy=verification.proxy,
        verified_on=verification.device,
        also_verified_on=tuple(str(other.device) for other in verification.others),
        provider_problems=tuple(verification.unavailable_providers),
        emulated=verification.emulated,
        benchmark=next(headlines, None),
        benchmark_skipped=benchmarks.skipped,
        benchmark_problems=tuple(benchmarks.problems),
        stock_library_bytes=first.stock_library_bytes if first else None,
        stock_skipped=first.stock_skipped if first else None,
        models=models,
    )
