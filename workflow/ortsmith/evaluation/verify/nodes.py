"""Runs each node of a shipped model on the stock wheel's values, so that no error can grow, cancel or hide."""

import tempfile
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

import numpy as np

from ortsmith.base.errors import OrtsmithError
from ortsmith.evaluation.runner.runner import RunError, Scenario
from ortsmith.models.cases.compare import OutputComparison
from ortsmith.models.cases.values import Value, read_values
from ortsmith.models.ort.graph import opened
from ortsmith.models.ort.tapped import computed, write_cut
from ortsmith.models.proof.rules import limits_for
from ortsmith.plan.checks import Checks, ChecksFolder, NodeCase


class Outputs(Protocol):
    def outputs(self, case: int) -> dict[str, Value]: ...


Run = Callable[[Scenario], AbstractContextManager[Outputs]]


def first_wrong_node(run: Run, ort: Path, folder: ChecksFolder, checks: Checks) -> str | None:
    if not checks.node_cases:
        return None
    with tempfile.TemporaryDirectory(prefix="ortsmith-") as scratch:
        cut = Path(scratch, f"{ort.stem}-by-node.ort")
        try:
            with opened(ort) as file:
                write_cut(file, dict.fromkeys(checks.cuts), cut)
        except OrtsmithError:
            return f"{ort.name} is not the graph that was converted"
        try:
            with run(Scenario(cut, [*map(folder.node_inputs, range(len(checks.node_cases)))])) as recording:
                for number, case in enumerate(checks.node_cases):
                    expected = read_values(folder.node_inputs(number)) | read_values(folder.node_expected(number))
                    if problem := _first_in(case, recording.outputs(number), expected, checks):
                        return problem
        except RunError as error:
            return f"node by node, {error}"
    return None


def _first_in(case: NodeCase, actual: Mapping[str, Value], expected: Mapping[str, Value], checks: Checks) -> str | None:
    for each in checks.values:
        got, wanted = actual.get(computed(each.name), actual.get(each.name)), expected[each.name]
        are_tensors = isinstance(got, np.ndarray) and isinstance(wanted, np.ndarray)
        if each.name in case.undefined or (are_tensors and np.array_equal(got, wanted)):  # type: ignore[arg-type]
            continue
        is_bytes = isinstance(wanted, np.ndarray) and wanted.itemsize == 1
        comparison = OutputComparison(each.name, limits_for(each.rule, case.noise.get(each.name, 0), is_bytes), False)
        comparison.add(case.label, got, wanted)
        if comparison.problem:
            return f"the first node that differs is the {each.node}: {comparison.problem}"
    return None
