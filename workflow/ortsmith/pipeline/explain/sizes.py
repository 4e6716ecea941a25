"""What a library's bytes are for."""

from collections.abc import Iterator, Mapping

from ortsmith.evaluation.report.sizes import bytes_by_model, bytes_by_operator, format_size, uses_by_model
from ortsmith.pipeline.explain.state import State
from ortsmith.plan.runtime import Runtime


def runtime_to_show(state: State, target: str) -> Runtime | None:
    """The plan's if it is at hand, as after `build.max_size` has refused it, or else the last shipped."""
    if key := _planned_key(state, target):
        record = state.results.runtime(target, key).record
        if record.exists():
            return Runtime.read(record)
    manifest = state.manifests.get(target)
    return manifest.runtime if manifest else None


def _planned_key(state: State, target: str) -> str | None:
    requirement = state.requirements.get(target)
    return requirement.runtime_key(state.plan.targets[target]) if requirement else None


def describe_sizes(state: State) -> Iterator[str]:
    for target in state.plan.targets:
        if not (runtime := runtime_to_show(state, target)):
            continue
        sizes, is_current = runtime.sizes, runtime.key == _planned_key(state, target)
        totals = f"{format_size(sizes.stripped)} stripped, {format_size(sizes.compressed)} compressed"
        yield from ("", f"{target} library{'' if is_current else ', as last shipped'}: {totals}")
        if not sizes.components:
            yield f"  The {runtime.engine} engine cannot tell what the bytes are for."
        yield from _table("By component", sizes.components)
        yield from _table("By operator (bytes that no other operator needs)", bytes_by_operator(sizes))
        if is_current and not state.unconverted:
            by_slug = bytes_by_model(sizes, uses_by_model(state.results, target))
            by_name = {state.plan.models[slug].name: size for slug, size in by_slug.items()}
            yield from _table("By model (bytes that no other model needs)", by_name)
        yield from (f"  Skipped: {name}: {why}" for name, why in runtime.edits.items() if why != "applied")


def _table(title: str, sizes: Mapping[str, int]) -> Iterator[str]:
    if sizes:
        yield f"  {title}"
    for name, size in sorted(sizes.items(), key=lambda row: -row[1]):
        yield f"  {format_size(size):>11}  {name}"
