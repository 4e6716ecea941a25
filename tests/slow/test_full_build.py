"""An operator-reduced full build, which loads `.onnx` files."""

import contextlib
from dataclasses import replace

import pytest

from ortsmith.cli.main import main
from ortsmith.evaluation.devices.local import LocalDevice
from ortsmith.evaluation.runner.runner import RunError, Runner, Scenario
from ortsmith.pipeline.job import Job
from support.conversions import floats, model, save
from support.real import HOST, RealProject

# Wide enough for the x86 layout optimizer to take it, with an addition that it must reshape.
NETWORK = """g (float[1,32,8,8] x) => (float[1,32,4,4] y) {
    c = Conv <pads = [1, 1, 1, 1]> (x, w)
    r = Relu(c)
    g = GlobalAveragePool(r)
    s = Add(r, g)
    y = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (s) }"""


@pytest.fixture(scope="module")
def project(real_cache, tmp_path_factory):
    folder = tmp_path_factory.mktemp("full")
    save(model(NETWORK, 17, w=floats(32, 32, 3, 3) / 16), folder / "network.onnx", save_as_external_data=True)
    project = RealProject.create(folder, real_cache, build={"kind": "full"})
    real = {name: project.settings["models"][name] for name in ("magika", "vad")}
    project.configure(models=real | {"network": "network.onnx"})
    project.run("verify")
    return project


def test_every_model_passes_as_onnx_at_every_level(project):
    manifest = project.manifest()
    assert manifest.verification.status == "passed"
    assert "--minimal_build" not in manifest.runtime.flags and manifest.runtime.engine == "fast"
    for slug, verdict in manifest.verification.models.items():
        assert verdict.onnx_levels == ("disable", "basic", "extended", "all")
        assert f"models/{slug}.onnx" in manifest.files


def test_it_optimizes_at_load_and_has_no_other_kernels(project, tmp_path):
    plan = project.plan
    with contextlib.chdir(project.path):
        job = Job(plan, HOST, 1, tmp_path)
        runner = Runner.of_shipped(job.shipment, LocalDevice())
        cases = [job.results.conversion(plan.models["network"]).inputs(0)]
        scenario = Scenario(job.results.shipped(HOST).loadable("network"), cases, profile=True)
        with runner.run(scenario) as recording:
            assert "ReorderOutput" in next(recording.folder.glob("profile*")).read_text()
        other = save(model("g (float[1,32,8,8] x) => (float[1,32,8,8] y) { y = Atan(x) }"), tmp_path / "other.onnx")
        with pytest.raises(RunError, match="implementation for Atan"), runner.run(replace(scenario, model=other)):
            pass
        assert [main(["check", str(path), "results"]) for path in ("network.onnx", other)] == [0, 1]
