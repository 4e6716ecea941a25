"""Operator configs that people wrote, checked against the kernels that really exist."""

import logging
from collections.abc import Collection
from pathlib import Path

from ortsmith.base.errors import OrtsmithError, did_you_mean
from ortsmith.config.targets import Family
from ortsmith.models.ort.kernels import VERSION, kernels, newest_opsets, tracked_arguments
from ortsmith.plan.operators.element_types import PACKED
from ortsmith.plan.operators.features import check_available
from ortsmith.plan.operators.parse import Entry, parse_config, read_config_text
from ortsmith.plan.operators.required import OWN, Operator, RequiredOperators, TypeUse, union

# Only the wheel for ARM has most of its kernels, so this machine's wheel cannot rule it out.
HALF = "MLFloat16"

log = logging.getLogger(__name__)


def load_handwritten(path: Path, families: Collection[Family]) -> RequiredOperators:
    config = parse_config(read_config_text(path), str(path))
    if not config.entries:
        log.warning("%s names no operator, so it changes nothing.", path)
    parts = {}
    for entry in config.entries:
        if entry.required not in parts:
            check_available(entry.required, families, entry.where)
            for operator in entry.required:
                _check_kernel(operator, entry.where)
            parts[entry.required] = RequiredOperators(entry.required.operators, _types(entry, config.global_types))
    return union(parts.values())


def _check_kernel(operator: Operator, where: str) -> None:
    domain, opset, name = operator
    absent = f"{where}: ONNX Runtime {VERSION} has no kernel for"
    found = kernels().get((domain, name))
    if not found:
        elsewhere = sorted(other for other, each in kernels() if each == name and other != OWN)
        if elsewhere:
            raise OrtsmithError(f"{absent} `{name}` in `{domain}`. It is in `{elsewhere[0]}`.")
        hint = did_you_mean(name[:80], (each for other, each in kernels() if other == domain))
        raise OrtsmithError(
            f"{absent} `{name[:80]}` in `{domain}`.{hint} "
            "If it is an operator that conversion expands into others, list the model instead."
        )
    newest = newest_opsets()[domain]
    opsets = [each for each in range(1, newest + 1) if any(each in kernel.opsets for kernel in found)]
    if opset not in opsets:
        raise OrtsmithError(f"{absent} `{name}` at opset {opset}. Use one of {', '.join(map(str, opsets))}.")


def _types(entry: Entry, global_types: frozenset[str] | None) -> frozenset[TypeUse]:
    (key,) = entry.required.names
    tracked = tracked_arguments().get(key, frozenset())
    supported = frozenset({HALF}).union(*(kernel.types for kernel in kernels()[key]))
    for argument, names in sorted(entry.required.types):
        if tracked and argument not in tracked:
            choices = " and ".join("`custom`" if each.side == "custom" else str(each) for each in sorted(tracked))
            raise OrtsmithError(f"{entry.where}: the types of `{argument.name}` can be limited only on {choices}.")
        if unsupported := sorted(set(names) - supported):
            raise OrtsmithError(
                f"{entry.where}: `{argument.name}` has no kernel for `{unsupported[0]}`. "
                f"It has {', '.join(sorted(supported - {HALF}))}."
            )
    if entry.required.types or not global_types or global_types & PACKED:
        # The reducer keeps every type of an operator that it does not track, whatever the config says.
        return frozenset(use for use in entry.required.types if use.argument in tracked)
    return frozenset(
        TypeUse(argument, (name,))
        for argument in tracked
        for name in global_types & supported
        if argument.side != "custom"
    )
