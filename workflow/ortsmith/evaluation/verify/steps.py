"""Runs a model with state for many steps on a device, so that an error which builds up shows."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from ortsmith.evaluation.runner.runner import Scenario
from ortsmith.evaluation.verify.nodes import Outputs
from ortsmith.models.cases.compare import Comparison
from ortsmith.models.cases.rollouts import repeat_rollouts
from ortsmith.models.cases.runs import Values
from ortsmith.models.cases.values import write_values
from ortsmith.plan.conversion import ConversionFolder


def add_steps(
    run: Callable[[Scenario], AbstractContextManager[Outputs]], model: Path, cases: ConversionFolder, to: Comparison
) -> None:
    """The state passes through files, so this serves every runner. Raises a RunError."""

    def step(inputs: Sequence[Values]) -> list[Values]:
        with tempfile.TemporaryDirectory(prefix="ortsmith-") as scratch:
            paths = [Path(scratch, f"{number}.inputs") for number in range(len(inputs))]
            for path, values in zip(paths, inputs, strict=True):
                write_values(path, values)
            with run(Scenario(model, paths)) as recording:
                return [recording.outputs(number) for number in range(len(paths))]

    repeat_rollouts(cases, to, step)
