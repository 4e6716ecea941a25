"""Runs of many steps. The original's are stored, and a converted model repeats them from its own state.

Each step's files hold only the inputs that change, and the outputs besides the state, which can be far larger.
"""

import logging
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ortsmith.base.isolation import Stopped, isolated
from ortsmith.models.cases.compare import Comparison
from ortsmith.models.cases.reference import GIVEN_SECONDS, Case
from ortsmith.models.cases.runs import Values, bytes_in
from ortsmith.models.cases.stepper import Stepper, fed_back
from ortsmith.models.cases.values import read_values, write_values
from ortsmith.models.graph.sessions import reason
from ortsmith.plan.conversion import ConversionFolder
from ortsmith.plan.state import Stepping

MOST_ROLLOUTS, TOGETHER = 32, 8
CALIBRATION_BYTES = 2**24

log = logging.getLogger(__name__)


def roll_out(session: Any, stepper: Stepper, first: Case, conversion: ConversionFolder, calibrates: bool) -> list[Case]:
    """Stores the run, and returns steps to be cases of their own: the last, or for calibration as many as fit."""
    if (number := len(_folders(conversion))) == MOST_ROLLOUTS:
        return []
    folder, steps = conversion.rollouts / str(number), len(first.later) + 1 if first.later else stepper.steps
    room = max(1, CALIBRATION_BYTES // max(1, bytes_in(first.inputs) + bytes_in(first.expected))) if calibrates else 1
    try:
        cases = isolated(lambda: _run(session, stepper, first, folder, steps, math.ceil(steps / room)), GIVEN_SECONDS)
    except (RuntimeError, Stopped) as error:
        problem = f"the original model fails when it is fed its own state: {reason(error)}."
        if stepper.is_asked_for:
            raise stepper.file.error(f"{problem}\nFix `state`.") from error
        log.warning("%s: %s Only single steps are verified.", stepper.file.where, problem)
        return []
    stepper.stepping.write(conversion.stepping)
    return cases


def _run(session: Any, stepper: Stepper, first: Case, folder: Path, steps: int, stride: int) -> list[Case]:
    state = {pair.output for pair in stepper.stepping.pairs}
    case, kept, step = first, [], 0
    while step + 1 < steps:
        changes = stepper.advanced(case.inputs, case.expected) | (first.later[step] if first.later else {})
        inputs = case.inputs | fed_back(stepper.stepping, case.inputs, case.expected) | changes
        try:
            case = Case(inputs, dict(zip(first.expected, session.run(None, inputs), strict=True)))
        except Exception:  # the wheel's exceptions have no closer common base
            if not step:
                raise
            break  # at the end of the model's context
        step += 1
        write_values(folder / f"{step}.inputs", changes)
        write_values(folder / f"{step}.expected", {name: x for name, x in case.expected.items() if name not in state})
        kept += [case] * (step % stride == 0)
    write_values(folder / "0.inputs", first.inputs)
    write_values(folder / f"{step}.expected", case.expected)
    return kept if kept and kept[-1] is case else [*kept, case]


def repeat_rollouts(
    conversion: ConversionFolder, comparison: Comparison, run: Callable[[Sequence[Values]], Sequence[Values]]
) -> None:
    """`run` takes one step of several runs. The tokens stay the original's, so every step can be compared."""
    if not (stepping := Stepping.of(conversion)):
        return
    folders = _folders(conversion)
    for start in range(0, len(folders), TOGETHER):
        running, step = {each: read_values(each / "0.inputs") for each in folders[start : start + TOGETHER]}, 0
        while running:
            answers, running = zip(running.items(), run([*running.values()]), strict=True), {}
            for (folder, inputs), outputs in answers:
                if step:  # the first is a case of its own
                    expected = read_values(folder / f"{step}.expected")
                    actual = {name: outputs[name] for name in expected if name in outputs}
                    comparison.add(f"step {step + 1} of run {folder.name}", actual, expected)
                if (changes := folder / f"{step + 1}.inputs").exists():
                    running[folder] = inputs | fed_back(stepping, inputs, outputs) | read_values(changes)
            step += 1


def _folders(conversion: ConversionFolder) -> list[Path]:
    return sorted(conversion.rollouts.glob("[0-9]*"), key=lambda folder: int(folder.name))
