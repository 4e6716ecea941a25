"""`ortsmith explain`, after stages that ran in this process."""

import pytest

from ortsmith.base import files
from ortsmith.cli.main import main
from ortsmith.config.load import load_config
from ortsmith.pipeline.job import Job
from ortsmith.pipeline.planning import make_plan
from ortsmith.pipeline.stages import convert, merge, publish, ship
from ortsmith.pipeline.stages.build import restore
from ortsmith.plan.results import Results
from support.workspaces import HOST, OTHER, Workspace

pytestmark = pytest.mark.usefixtures("unforked")


@pytest.fixture
def project(tmp_path, monkeypatch):
    workspace = Workspace(tmp_path)
    monkeypatch.chdir(workspace.folder)
    monkeypatch.setenv("ORTSMITH_CACHE", str(workspace.cache.root))
    workspace.put_model("sum")
    return workspace


@pytest.fixture
def explain(project, capsys):
    def explain(*arguments, status=0):
        project.save_config()
        assert main(["explain", *arguments]) == status
        return "".join(capsys.readouterr())

    return explain


def convert_all(project):
    project.save_config()
    results = Results(make_plan(load_config()))
    for model in results.plan.models.values():
        convert.convert(Job(results.plan, model.id, 1, results.conversion(model).record))
    return results


def build(project):
    project.seed()
    results = convert_all(project)
    publish.publish(Job(results.plan, "", 1, results.publish_stamp))
    merge.merge(Job(results.plan, "", 1, results.requirements))
    for target in results.plan.targets:
        job = Job(results.plan, target, 1, results.ship_stamp(target))
        restore(job)
        ship.ship(job)
        for stamp in (job.done, results.runtime_stamp(target, job.shipment.runtime_key, "restored")):
            files.write_text(stamp, "")


def test_before_any_run_it_claims_no_operators(explain, project):
    text = explain()
    assert "sum: convert (not shipped yet)" in text
    assert "runtime: known only after the models are converted" in text
    assert "not looked at: sum" in explain("Add", status=1)
    assert not project.results.exists()


def test_after_a_build_it_gives_the_sizes(explain, project):
    build(project)
    text = explain()
    for part in ("sum: unchanged", "runtime: unchanged\n", "other steps: verify, benchmark, report"):
        assert part in text
    for part in ("800.0 kB stripped, 300.0 kB compressed", "600.0 kB  framework", "3.0 kB  Add", "3.0 kB  sum"):
        assert part in text
    assert "Skipped: trimmed MLAS" in text
    assert "precompiled header" not in text


def test_new_weights_are_named_and_leave_the_runtime(explain, project):
    project.put_model("sum", external=True)
    build(project)
    project.put_model("sum", weight=2, external=True)
    assert "sum: convert (changed: external data)" in explain()
    project.put_model("sum", weight=3)
    assert "changed: model bytes, external data" in explain()
    assert "known only after" in explain()
    convert_all(project)
    assert "runtime: unchanged\n  other steps: ship, verify" in explain()


def test_new_operators_and_types_are_named_once_converted(explain, project):
    build(project)
    project.put_model("product", "Mul")
    project.put_model("whole", element="int64")
    convert_all(project)
    text = explain()
    assert "runtime: compile (changed: operators)\n    new operators: Mul (opset 14)" in text
    assert "as last shipped" in text
    project.seed()
    assert "runtime: restore from the cache (changed: operators)" in explain()


def test_new_types_are_named(explain, project):
    config = project.folder / "ops.config"
    project.put_model("sum", "Max")
    build(project)
    project.put_model("whole", "Max", element="int64")
    convert_all(project)
    assert "new types: int64_t for Max" in explain()
    config.write_text("ai.onnx;13;Max\n")
    project.config["operator_configs"] = [config.name]
    text = explain("max")
    assert "model whole: opset 13; int64_t" in text
    assert "config ops.config: opset 13; every type" in text
    assert "Did you mean `Max`?" in explain("Maxx", status=1)


def test_settings_and_removals_are_named(explain, project):
    project.put_model("gone")
    project.config["targets"] = [HOST, OTHER]
    build(project)
    del project.config["models"]["gone"]
    project.config |= {"targets": [HOST], "build": {"exceptions": False}}
    text = explain()
    assert "gone: remove" in text
    assert f"{OTHER}: remove" in text
    assert "compiled, unless a cache has it (changed: build settings)" in text
