"""`summary.json`: sizes, verdicts and latency of every target and model. Sizes are in bytes."""

from collections import defaultdict
from typing import Literal

from ortsmith.bench.results import Benchmarks, Conditions, Measurement
from ortsmith.layout import Layout
from ortsmith.manifest import Manifest, ModelVerdict, Status
from ortsmith.record import Record
from ortsmith.report.sizes import bytes_by_model, bytes_by_operator, operator_name, uses_by_model


class ModelSummary(Record):
    name: str
    original_bytes: int
    ort_bytes: int
    adds_bytes: int | None
    """To the library. None where the engine cannot tell."""
    status: Status
    verdict: ModelVerdict | None
    benchmark: Measurement | None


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
    shortcuts: dict[str, str]
    status: Status
    unverified_reason: str | None
    verified_on: str | None
    emulated: bool
    benchmark: Conditions | None
    benchmark_skipped: str | None
    models: dict[str, ModelSummary]
    """By slug."""


class Summary(Record):
    format_version: Literal[1] = 1
    onnxruntime: str
    targets: dict[str, TargetSummary]


def summarize(layout: Layout) -> Summary:
    targets = {target: _target_summary(layout, target) for target in layout.plan.targets}
    return Summary(onnxruntime=layout.plan.config.onnxruntime, targets=targets)


def _target_summary(layout: Layout, target: str) -> TargetSummary:
    manifest = Manifest.read(layout.shipped(target).manifest)
    benchmarks = Benchmarks.read(layout.benchmarks(target))
    sizes, verification = manifest.runtime.sizes, manifest.verification
    uses = uses_by_model(layout, target)
    by_model, by_operator = bytes_by_model(sizes, uses), bytes_by_operator(sizes)
    users = defaultdict(list)
    models = {}
    for slug, shipped in manifest.models.items():
        for operator in {operator_name(use.domain, use.name) for use in uses[slug]}:
            users[operator].append(slug)
        verdict, benchmark = verification.models.get(slug), benchmarks.models.get(slug)
        models[slug] = ModelSummary(
            name=shipped.name,
            original_bytes=shipped.original_bytes,
            ort_bytes=shipped.bytes,
            adds_bytes=by_model.get(slug),
            status=verdict.status if verdict else verification.status,
            verdict=verdict,
            benchmark=benchmark.measurement if benchmark else None,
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
        shortcuts=manifest.runtime.shortcuts,
        status=verification.status,
        unverified_reason=verification.reason,
        verified_on=verification.device,
        emulated=verification.emulated,
        benchmark=benchmarks.conditions,
        benchmark_skipped=benchmarks.skipped,
        models=models,
    )
