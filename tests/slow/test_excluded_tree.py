"""The excluded source tree, built by its own script: about 15 minutes of CPU time."""

import subprocess
from dataclasses import replace

from benchmarks.workloads import VAD, VISION

from ortsmith.evaluation.devices.local import LocalDevice
from ortsmith.evaluation.runner.runner import Runner
from ortsmith.evaluation.verify.verdicts import Subject, verify_model
from ortsmith.plan.shipment import Shipment
from support.real import HOST, RealProject


def test_its_library_runs_the_shipped_models(real_cache, tmp_path, monkeypatch):
    project = RealProject.create(tmp_path, real_cache, models=VISION | VAD, build={"exceptions": False})
    project.run("verify", "source")
    assert "\nortsmith;1;" in (project.path / "results" / HOST / "required_operators.config").read_text()
    tree = project.path / "results/source" / HOST
    subprocess.run([tree / "build-reduced.sh"], check=True, capture_output=True)
    (library,) = tree.glob("build/**/MinSizeRel/libonnxruntime.so")
    monkeypatch.chdir(project.path)
    shipment = Shipment.of(project.plan, HOST)
    runner = replace(Runner.of_shipped(shipment, LocalDevice()), library=library)
    for name in VISION | VAD:
        assert verify_model(runner, Subject.of(shipment, name)).status == "passed"
