"""The examples for today's kinds of models, on real weights, from the config to the report."""

import shutil
from pathlib import Path

import pytest
from benchmarks.fetched import exported
from benchmarks.workloads import TIMM

from ortsmith.base.package import PROJECT
from ortsmith.evaluation.report.summary import Summary
from support.examples import distilgpt2, without_samples, write_photos, write_recording
from support.real import HOST, RealProject


@pytest.fixture
def example(real_cache, tmp_path):
    def copy(name, with_samples=True):
        project = RealProject(Path(shutil.copytree(PROJECT / "examples" / name, tmp_path / name)), real_cache)
        if not with_samples:
            project.configure(models=without_samples(project.settings["models"]))
        return project

    return copy


def reported(project):
    project.run("report")
    assert project.manifest().verification.status == "passed"
    models = Summary.read(project.path / "results/summary.json").targets[HOST].models
    assert all(each.benchmark for each in models.values())
    return models


def assert_no_growth(project):
    for model in project.manifest().models.values():
        assert model.bytes <= 1.1 * model.original_bytes


def test_a_language_model_shrinks_and_keeps_its_next_tokens(example):
    project = example("language_model")
    (project.path / "distilgpt2").symlink_to(distilgpt2())
    assert reported(project)["distilgpt2"].verdict.top1 >= 0.9
    shipped = project.manifest().models["distilgpt2"]
    assert shipped.bytes <= 0.3 * shipped.original_bytes


def test_a_language_model_needs_no_samples(example):
    project = example("language_model", with_samples=False)
    (project.path / "distilgpt2").symlink_to(distilgpt2())
    assert reported(project)["distilgpt2"].verdict.samples == "generated"
    assert_no_growth(project)


@pytest.mark.parametrize("with_samples", [True, False])
def test_whisper(example, with_samples):
    project = example("whisper", with_samples)
    write_recording(project.path / "recordings")
    assert reported(project)["decoder"].verdict.top1 == 1
    assert_no_growth(project)


@pytest.mark.parametrize("with_samples", [True, False])
def test_a_piper_voice(example, with_samples):
    project = example("piper", with_samples)
    assert reported(project)["voice"].verdict.coverage.compared_nodes > 1000
    assert_no_growth(project)


def test_an_int8_classifier_is_calibrated_on_a_folder_of_images(example):
    project = example("image_classifier")
    (project.path / "resnet18.onnx").symlink_to(exported(*TIMM["resnet18"]))
    write_photos(project.path / "photos")
    model = reported(project)["resnet18"]
    assert (model.verdict.cases, model.float_share) == (8, 0)
    assert model.ort_bytes < 0.27 * project.manifest().models["resnet18"].original_bytes
