"""Verifying a converted model on the stock wheel, with or without a fault in its file."""

import random
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

from benchmarks.faults import faults_of

from ortsmith.config.tolerance import Tolerance
from ortsmith.evaluation.runner.runner import RunError
from ortsmith.evaluation.verify.verdicts import Subject, verify_model
from ortsmith.models.cases.runs import Wheel
from ortsmith.models.cases.values import read_values


class WheelRunner:
    @contextmanager
    def run(self, scenario):
        outputs = Wheel(scenario.model).attempt([read_values(path) for path in scenario.cases])
        if None in outputs:
            raise RunError("a case fails")
        yield SimpleNamespace(outputs=outputs.__getitem__)


def verdict_of(result, wrong_weight=None, name="x86", tolerance=None, is_lossy=False):
    """`result` is a `Converted`. The weight is made 2% too large in a copy of its `.ort` file."""
    subject = Subject(result.files.ort(name), result.files, name, tolerance and Tolerance(**tolerance), is_lossy)
    if wrong_weight:
        faults = faults_of(subject.path, random.Random(0))["weight"]
        (fault,) = (each for each in faults if each.what.startswith(f"{wrong_weight} "))
        fault.plant(subject.path, faulty := subject.path.with_name("faulty.ort"))
        subject = replace(subject, path=faulty)
    return verify_model(WheelRunner(), subject)
