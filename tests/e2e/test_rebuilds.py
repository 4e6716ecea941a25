"""With real compiles: the bytes depend on the inputs alone, and the cost on the change."""

import onnx

from ortsmith.base import files
from support.real import RealProject, compiled


def test_a_then_b_then_a_gives_the_same_bytes(default_project, tmp_path):
    project = RealProject.create(tmp_path / "project", default_project.cache)
    a = project.settings["models"]
    text = '<ir_version: 8, opset_import: ["" : 17]> g (double[4] x) => (double[4] y) { s = Sin(x)  y = Add(s, x) }'
    onnx.save(onnx.parser.parse_model(text), project.path / "b.onnx")

    project.configure(models=a | {"b": "b.onnx"})
    assert compiled(project.run("verify")) <= 3
    assert project.library().read_bytes() != default_project.library().read_bytes()

    project.configure(models=a)
    assert "build_runtime" not in project.run("verify")
    assert project.library().read_bytes() == default_project.library().read_bytes()

    # Link A anew, now that B's objects lie among its own, and one of those is cut short.
    key = project.manifest().runtime.key
    for path in (*project.plan.cache.runtimes.glob(f"{key}*"), project.path / "results"):
        files.remove(path)
    for damaged in project.plan.cache.objects.glob("linux-x86_64-*/objects/thread_utils-*.o"):
        damaged.write_bytes(damaged.read_bytes()[:100])
    output = project.run("verify")
    assert compiled(output) == 1
    assert project.library().read_bytes() == default_project.library().read_bytes()


def test_two_runs_share_one_build(default_project, tmp_path):
    text = '<ir_version: 8, opset_import: ["" : 17]> g (float[4] x) => (float[4] y) { y = Floor(x) }'
    onnx.save(onnx.parser.parse_model(text), tmp_path / "floor.onnx")
    models = {"langid": default_project.settings["models"]["langid"], "floor": str(tmp_path / "floor.onnx")}
    projects = [RealProject.create(tmp_path / name, default_project.cache, models=models) for name in "ab"]
    outputs = [process.communicate()[0] for process in [project.start("verify") for project in projects]]
    assert [project.manifest().verification.status for project in projects] == ["passed", "passed"]
    assert sum("and linked" in output for output in outputs) <= 1
