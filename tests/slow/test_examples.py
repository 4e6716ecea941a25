"""The examples for today's kinds of models, on real weights, from the config to the report."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from benchmarks.fetched import exported
from benchmarks.workloads import TIMM
from PIL import Image
from sklearn.datasets import load_sample_images

from ortsmith.base.package import PROJECT
from ortsmith.evaluation.report.summary import Summary
from support.real import HOST, RealProject

EXPORTER = ("torch==2.13.0", "optimum-onnx[onnxruntime]==0.1.0", "transformers==4.57.6")
NEEDS_SAMPLES = ("samples", "preprocess", "tolerance")


@pytest.fixture(scope="module")
def distilgpt2(tmp_path_factory):
    """Exported as the example's config says."""
    folder = tmp_path_factory.mktemp("optimum")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", "--no-compile", *EXPORTER], check=True)
    export = ["export", "onnx", "--model", "distilbert/distilgpt2", "--task", "text-generation-with-past"]
    subprocess.run([folder / "bin/optimum-cli", *export, folder / "distilgpt2"], check=True)
    return folder / "distilgpt2"


@pytest.fixture
def example(real_cache, tmp_path):
    def copy(name, with_samples=True):
        project = RealProject(Path(shutil.copytree(PROJECT / "examples" / name, tmp_path / name)), real_cache)
        if not with_samples:
            models = {
                name: {setting: value for setting, value in model.items() if setting not in NEEDS_SAMPLES}
                for name, model in project.settings["models"].items()
            }
            project.configure(models={name: each | {"optimize": []} for name, each in models.items()})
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


def test_a_language_model_shrinks_and_keeps_its_next_tokens(example, distilgpt2):
    project = example("language_model")
    (project.path / "distilgpt2").symlink_to(distilgpt2)
    assert reported(project)["distilgpt2"].verdict.top1 >= 0.9
    shipped = project.manifest().models["distilgpt2"]
    assert shipped.bytes <= 0.3 * shipped.original_bytes


def test_a_language_model_needs_no_samples(example, distilgpt2):
    project = example("language_model", with_samples=False)
    (project.path / "distilgpt2").symlink_to(distilgpt2)
    assert reported(project)["distilgpt2"].verdict.samples == "generated"
    assert_no_growth(project)


@pytest.mark.parametrize("with_samples", [True, False])
def test_whisper(example, with_samples):
    project = example("whisper", with_samples)
    (project.path / "recordings").mkdir()
    seconds = np.arange(2 * 44100) / 44100
    soundfile.write(project.path / "recordings/sweep.wav", np.sin(2000 * seconds**2) / 2, 44100)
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
    (project.path / "photos").mkdir()
    for number, pixels in enumerate(load_sample_images().images):
        for shift in range(0, 160, 20):
            crop = Image.fromarray(pixels[shift // 4 :, shift : shift + 480])
            crop.save(project.path / f"photos/{number}-{shift:03}.jpg")
    model = reported(project)["resnet18"]
    assert (model.verdict.cases, model.float_share) == (8, 0)
    assert model.ort_bytes < 0.27 * project.manifest().models["resnet18"].original_bytes
