"""Which models and hand-written configs need an operator."""

from collections import defaultdict
from collections.abc import Iterator

from ortsmith.base.errors import OrtsmithError, did_you_mean
from ortsmith.evaluation.report.sizes import bytes_by_operator, format_size, operator_name
from ortsmith.pipeline.explain.sizes import runtime_to_show
from ortsmith.pipeline.explain.state import State
from ortsmith.pipeline.requirements import attached_needs
from ortsmith.plan.operators.parse import read_operators
from ortsmith.plan.operators.required import RequiredOperators, union


def describe_need(state: State, asked: str) -> list[str]:
    needs = list(_needs(state))
    names = {name for _, _, required in needs for name in required.names}
    matches = sorted(name for name in names if asked.casefold() in _spellings(*name))
    unknown = ", ".join(model.name for model in state.unconverted.values())
    caveat = [f"Not converted yet, so not looked at: {unknown}. The `convert` target does that."] if unknown else []
    if not matches:
        hint = did_you_mean(asked[:80], (name for _, name in names))
        nothing = f"No converted model or operator config needs `{asked}`.{hint} Conversion fuses and folds operators."
        raise OrtsmithError("\n".join([nothing, *caveat]))
    return [*(line for match in matches for line in _describe(state, needs, *match)), *caveat]


def _spellings(domain: str, name: str) -> set[str]:
    return {name.casefold(), f"{domain}.{name}".casefold()}


def _needs(state: State) -> Iterator[tuple[str, str, RequiredOperators]]:
    """Who, for which target, and what."""
    for target, planned in state.plan.targets.items():
        for slug, model in state.plan.models.items():
            if slug not in state.unconverted:
                path = state.results.conversion(model).operators(model.ort_name(planned.target))
                attached = (need.required for need in attached_needs(state.results, model, planned.target))
                yield f"model {model.name}", target, union([read_operators(path), *attached])
        for path in state.plan.config.operator_configs:
            yield f"config {path}", target, read_operators(path)


def _describe(state: State, needs: list[tuple[str, str, RequiredOperators]], domain: str, name: str) -> Iterator[str]:
    shown = operator_name(domain, name)
    targets = defaultdict(list)
    for who, target, required in needs:
        if opsets := [str(each.opset) for each in required if (each.domain, each.name) == (domain, name)]:
            uses = [use for use in required.types if (use.argument.domain, use.argument.name) == (domain, name)]
            types = ", ".join(sorted({"/".join(use.types) for use in uses})) or "every type"
            targets[f"{who}: opset {', '.join(opsets)}; {types}"].append(target)
    yield f"{shown} is needed by"
    for line, some in targets.items():
        yield f"  {line}" + (f" (only {', '.join(some)})" if len(some) < len(state.plan.targets) else "")
    for target in state.plan.targets:
        runtime = runtime_to_show(state, target)
        if runtime and (size := bytes_by_operator(runtime.sizes).get(shown)) is not None:
            yield f"It adds {format_size(size)} to the last {target} library."
