"""Runtimes with each mode left out of some, without exceptions, where a refusal that was thrown would abort."""

import numpy as np
import pytest

from ortsmith.config.targets import TARGETS
from ortsmith.evaluation.runner.runner import RunError, Scenario
from ortsmith.models.cases.runs import Wheel
from ortsmith.models.cases.values import write_values
from ortsmith.models.checks.coverage import missing_operators
from ortsmith.pipeline.requirements import Need
from ortsmith.pipeline.tuning.probe import Probe
from ortsmith.plan.operators.parse import parse_operators
from ortsmith.plan.runtime import Runtime
from support.modes import MODELS, PLAIN, written
from support.real import HOST, RealProject

FIRST = {"Resize.nearest", "Resize.cubic", "Pad.constant", "Pad.wrap", "QuantizeLinear.block_size"}
FIRST |= {"Softmax.axis", "MatMulInteger.int8_inputs", "MaxPool.3d"}


@pytest.mark.parametrize("chosen", [FIRST, MODELS.keys() - FIRST], ids=["some", "the others"])
def test_kept_modes_are_right_and_the_rest_are_refused(real_cache, tmp_path, chosen):
    cases = MODELS | PLAIN
    needs = {name: written(source, tmp_path / f"{name}.ort").required for name, (source, _) in cases.items()}
    plan = RealProject.create(tmp_path / "project", real_cache, build={"exceptions": False}).plan
    probe = Probe.build(plan, TARGETS[HOST], [Need(name, needs[name]) for name in (*chosen, *PLAIN)], tmp_path, 2)
    assert set(Runtime.read(probe.folder.record).edits.values()) == {"applied"}
    built = parse_operators(probe.shipment.requirement.operators, "built")
    for name, (_, inputs) in cases.items():
        write_values(tmp_path / "inputs", inputs)
        running = probe.on_this_machine().run(Scenario(tmp_path / f"{name}.ort", [tmp_path / "inputs"]))
        if name in chosen or name in PLAIN:
            with running as recording:
                ((output, expected),) = Wheel(tmp_path / f"{name}.ort").run(inputs).items()
                actual = recording.outputs(0)[output]
                assert np.array_equal(actual, expected) or np.allclose(actual, expected, atol=1e-6), name
        else:
            assert f"mode {name}" in missing_operators(needs[name], built)
            with pytest.raises(RunError, match=r"built without the mode|Could not find an implementation"), running:
                pass
