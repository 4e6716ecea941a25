"""ONNX Runtime's reducer, as a build runs it."""

import sys
import venv

from ortsmith.plan.requirement import Features, Requirement
from ortsmith.runtime.reducer import reduce_kernels
from ortsmith.runtime.request import BuildRequest
from support.real import HOST


def test_types_are_reduced_though_our_python_lacks_flatbuffers(default_project, tmp_path, monkeypatch):
    plan = default_project.plan
    requirement = Requirement(operators='ai.onnx;13;Gather{"inputs": {"0": ["double"]}}\n', features=Features())
    venv.create(tmp_path, symlinks=True)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "bin/python"))
    reduced = reduce_kernels(BuildRequest(plan, plan.targets[HOST], requirement, threads=1))
    assert "Gather, Input, 0, double);" in "".join(reduced.values())
