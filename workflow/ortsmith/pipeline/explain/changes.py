"""What the next run would redo, and why."""

from collections.abc import Iterator, Mapping

from ortsmith.base import seals
from ortsmith.evaluation.report.sizes import operator_name
from ortsmith.pipeline.explain.state import State
from ortsmith.pipeline.publishing.ledger import Ledger
from ortsmith.plan.choices import is_outdated, needs_search
from ortsmith.plan.operators.parse import parse_operators, read_operators
from ortsmith.plan.operators.required import RequiredOperators, union
from ortsmith.plan.plan import PlannedModel
from ortsmith.plan.requirement import Requirement
from ortsmith.runtime.store.runtimes import RuntimeStore

WORDING = {"model": "model bytes", "ortsmith": "ortsmith's code"}


def describe_changes(state: State) -> Iterator[str]:
    yield "Models"
    for model in state.plan.models.values():
        yield f"  {model.name}: {_model(state, model)}"
    shipped = {slug: model.name for each in state.manifests.values() for slug, model in each.models.items()}
    yield from (
        f"  {name}: remove (not in the config)" for slug, name in shipped.items() if slug not in state.plan.models
    )
    for target in state.plan.targets:
        yield from ("", target, *(f"  {line}" for line in _runtime(state, target)))
        yield f"  other steps: {', '.join(_later_steps(state, target)) or 'none'}"
    for target in state.results.dropped_targets:
        if Ledger.of_shipped(state.results, target).files():
            yield from ("", f"{target}: remove (not in the config)")


def _changed(before: Mapping[str, str], now: Mapping[str, str]) -> str:
    return ", ".join(WORDING.get(name, name) for name in {**now, **before} if before.get(name) != now.get(name))


def _model(state: State, model: PlannedModel) -> str:
    is_converted = model.slug not in state.unconverted
    action = "already converted" if is_converted else "convert"
    for manifest in state.manifests.values():
        if before := manifest.models.get(model.slug):
            if changed := _changed(before.inputs, model.ingredients):
                return f"{action} (changed: {changed})"
            if model.settings.auto and needs_search(model, state.results):
                return "search for transforms"
            if seals.is_intact(state.results.conversion(model).folder) and is_outdated(model, state.results):
                return "convert (changed: its choice)"
            return "unchanged" if is_converted else "convert (its work files are gone or damaged)"
    return f"{action} (not shipped yet)"


def _runtime(state: State, target: str) -> Iterator[str]:
    planned, manifest = state.plan.targets[target], state.manifests.get(target)
    before = manifest.runtime.ingredients if manifest else {}
    requirement = state.requirements.get(target)
    if requirement is None:
        pending = "the models are converted" if state.unconverted else "the operator configs are checked"
        yield f"runtime: known only after {pending}, which the `operators` target does"
        if not manifest:
            yield "  it will be compiled, unless a cache has it"
        elif changed := _changed(before, before | planned.ingredients):
            yield f"  it will be compiled, unless a cache has it (changed: {changed})"
        else:
            yield "  it stays as it is if the operators and types do"
        converted = [model for slug, model in state.plan.models.items() if slug not in state.unconverted]
        known = union(
            read_operators(state.results.conversion(model).operators(model.ort_name(planned.target)))
            for model in converted
        )
        yield from _operator_changes(state, target, known, complete=False)
        return
    key = requirement.runtime_key(planned)
    if any(map(state.is_done, state.results.runtime_stamps(target, key))):
        action = "unchanged" if manifest and manifest.runtime.key == key else "ready to ship"
    else:
        action = "restore from the cache" if RuntimeStore.of(state.plan).has(key) else "compile"
    changed = _changed(before, requirement.ingredients(planned))
    reason = " (not shipped yet)" if not manifest else f" (changed: {changed})" if changed else ""
    yield f"runtime: {action}{reason}"
    yield from _operator_changes(state, target, _operators(requirement), complete=True)


def _operators(requirement: Requirement) -> RequiredOperators:
    return parse_operators(requirement.operators, "the merged operators")


def _operator_changes(state: State, target: str, now: RequiredOperators, complete: bool) -> Iterator[str]:
    path = state.results.shipped(target).operators
    if not path.exists():
        return
    before = read_operators(path)
    lists = {
        "new operators": _names(now, before),
        "new types": _types(now, before),
        "new modes": [mode.name for mode in sorted(before.unused) if now.needs(mode)],
        "operators dropped": _names(before, now) if complete else [],
        "types dropped": _types(before, now) if complete else [],
        "modes dropped": [mode.name for mode in sorted(now.unused) if complete and before.needs(mode)],
    }
    yield from (f"  {title}: {', '.join(items)}" for title, items in lists.items() if items)


def _names(these: RequiredOperators, others: RequiredOperators) -> list[str]:
    extra = sorted(these.operators - others.operators)
    return [f"{operator_name(each.domain, each.name)} (opset {each.opset})" for each in extra]


def _types(these: RequiredOperators, others: RequiredOperators) -> list[str]:
    """Those that `these` need and `others` leave out, for the operators in both."""
    extra = {
        (use.argument, "/".join(use.types)) for use in these.types - others.types if use.argument in others.limited
    }
    extra |= {(argument, "every type") for argument in others.limited if these.needs_all(argument)}
    return sorted({f"{types} for {operator_name(argument.domain, argument.name)}" for argument, types in extra})


def _later_steps(state: State, target: str) -> list[str]:
    results = state.results
    shipped = state.is_done(results.ship_stamp(target))
    done = {
        "ship": shipped and not state.unconverted and state.is_done(results.requirements),
        "verify": results.verify_stamp(target).exists(),
        "benchmark": results.benchmark_stamp(target).exists() and results.benchmarks(target).exists(),
        "report": all(path.exists() for path in (results.report_stamp, *results.reports)),
    }
    states = list(done.values())
    return [] if all(states) else list(done)[states.index(False) :]
