"""`optimize` on real runtimes."""

import json
import shutil

import onnxruntime
import pytest

from ortsmith.plan.choices import Choices
from support.conversions import save
from support.networks import TOLERANCE, convolutional, dense, save_samples, with_an_outlier
from support.real import HOST, RealProject
from support.workspaces import rules_in


@pytest.fixture(scope="module")
def project(default_project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("optimize")

    def entry(name, source, **settings):
        save(source, folder / f"{name}.onnx")
        save_samples(folder / name, source, rows=8)
        return {"path": f"{name}.onnx", "samples": name, **settings}

    int8 = {"optimize": "dynamic_int8", "tolerance": TOLERANCE}
    models = {
        "langid": default_project.settings["models"]["langid"],  # for the default build's features, and so its objects
        "stored": entry("stored", convolutional(), optimize="nchwc", variants={"any": {"optimize": "portable"}}),
        "plain": entry("plain", dense(), variants={"<int8>": int8}),
        "tuned": entry("tuned", with_an_outlier(512), optimize={"auto": {"objective": "size"}}, tolerance=TOLERANCE),
    }
    project = RealProject.create(folder, default_project.cache, models=models, benchmark={"threads": 1})
    project.run("report")
    return project


def choice_of(project):
    return Choices.read(project.path / "optimize-choices/tuned.json").targets[HOST]


def test_only_a_portable_file_loads_on_the_stock_wheel(project):
    models = project.path / f"results/{HOST}/models"
    with pytest.raises(Exception, match="ortsmith"):
        onnxruntime.InferenceSession(models / "stored.ort")
    onnxruntime.InferenceSession(models / "stored.any.ort")
    assert {verdict.status for verdict in project.manifest().verification.models.values()} == {"passed"}


def test_the_choice_is_shipped_and_judged_on_held_out_samples(project):
    manifest, choice = project.manifest(), choice_of(project)
    assert manifest.models["tuned"].steps == choice.steps != ()
    assert manifest.models["tuned"].bytes < 0.4 * manifest.models["tuned"].original_bytes
    verdict = manifest.verification.models["tuned"]
    assert verdict.cases == 4 and 0.99 <= verdict.cosine < 1


def test_the_shipped_runtime_has_no_operator_of_a_rejected_candidate(project):
    assert any("QuantizeLinear" in each.operators_added for each in choice_of(project).candidates)
    shipped = (project.path / f"results/{HOST}/required_operators.config").read_text()
    assert "QLinearMatMul" not in shipped


def test_the_report_shows_candidates_and_variants(project):
    page = (project.path / "results/report.html").read_text()
    assert "Candidates for tuned" in page and "plain.&lt;int8&gt;" in page
    assert "cosine similarity is" in page and "times the chosen one" in page
    summary = json.loads((project.path / "results/summary.json").read_text())["targets"][HOST]["models"]
    assert len(summary["tuned"]["choice"]["candidates"]) == len(choice_of(project).candidates) > 5


def test_reruns_and_fresh_checkouts_follow_the_record(project, tmp_path):
    assert "Nothing to be done" in project.run("report")
    clone = RealProject(tmp_path / "clone", project.cache)
    shutil.copytree(project.path, clone.path, ignore=shutil.ignore_patterns("results", ".snakemake"))
    output = clone.run("verify")
    assert "trying transforms" not in output and "build_runtime" not in rules_in(output)
    assert clone.manifest().runtime.key == project.manifest().runtime.key

    # As after pulling a colleague's new choice.
    path = clone.path / "optimize-choices/tuned.json"
    Choices(targets={HOST: choice_of(clone).model_copy(update={"steps": ()})}).write(path)
    assert rules_in(clone.run("operators")).count("convert_model") == 1
    assert not (clone.path / f"results/optimized/tuned@{HOST}.onnx").exists()

    path.write_text("<<<<<<< HEAD")
    assert "has a merge conflict" in clone.run("verify", succeeds=False)
    path.unlink()
    assert "tune_models" in rules_in(clone.run("-n", "verify"))
