"""Training on the reduced runtime, from the config to an exported model."""

import contextlib
import shutil
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
from benchmarks.workloads import VISION

from ortsmith.cli.main import main
from ortsmith.evaluation.bench.timings import Benchmarks
from ortsmith.evaluation.devices.local import LocalDevice
from ortsmith.evaluation.runner.trainer import Trainer
from ortsmith.evaluation.verify.training import with_training
from ortsmith.plan.shipment import Shipment
from support.conversions import save
from support.real import HOST, RealProject
from support.training import blobs, classifier, convolutional, write_batches


@pytest.fixture(scope="module")
def project(real_cache, tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    save(classifier(), folder / "blobs.onnx")
    save(convolutional(), folder / "levels.onnx")
    write_batches(folder / "batches")
    supervised = {"loss": "cross_entropy", "samples": "batches", "learning_rate": 0.02, "steps": 40}
    generated = {"loss": "mse", "optimizer": "sgd", "learning_rate": 0.01}
    models = {
        "blobs": {"path": "blobs.onnx", "training": supervised},
        # Its dropout is on even in inference, so only the training graphs are compared by value.
        "levels": {"path": "levels.onnx", "shapes": {"image": [4, 1, 6, 6]}, "training": generated},
    }
    # A real export: opset 11, weights in Constant nodes, and an operator with no gradient in its frozen part.
    models["ocr"] = VISION["ocr"] | {"training": {"loss": "cross_entropy", "trainable": "fc*", "steps": 6}}
    project = RealProject.create(folder, real_cache, models=models, benchmark={"threads": 1})
    project.run()
    return project


@pytest.fixture
def trainer(project):
    plan = project.plan
    with contextlib.chdir(project.path):
        yield Trainer.of(Shipment.of(plan, HOST), LocalDevice(), plan.models["blobs"])


def test_the_loss_falls_as_on_the_stock_wheel_in_a_minimal_build(project):
    manifest = project.manifest()
    assert manifest.verification.status == "passed"
    assert "--minimal_build" in manifest.runtime.flags and manifest.runtime.engine == "fast"
    training = manifest.verification.models["blobs"].training
    assert training.loss_after < training.loss_before / 5
    assert training.max_relative_error < 1e-4
    assert (training.inputs, training.steps, training.resumed_at) == (("x", "labels"), 40, 20)
    names = {"checkpoint", "training.ort", "eval.ort", "optimizer.ort"}
    assert {f"training/blobs/{name}" for name in names} | {"include/onnxruntime_training_c_api.h"} < set(manifest.files)


def test_convolution_batch_normalization_and_dropout_train_with_sgd(project):
    training = project.manifest().verification.models["levels"].training
    assert training.trainable == ("filters", "scale", "shift", "dense", "offset")
    assert training.loss_after != training.loss_before


def test_the_head_of_a_real_model_trains(project):
    training = project.manifest().verification.models["ocr"].training
    assert set(training.trainable) == {"fc_0.w_0", "fc_0.b_0"}
    assert training.loss_after < training.loss_before


def test_a_resumed_run_is_the_uninterrupted_one(trainer):
    with trainer.run(10) as whole, trainer.run(4) as first, trainer.run(6, after=first) as second:
        assert first.course.steps + second.course.steps == whole.course.steps


def test_a_device_that_trains_differently_fails(project, trainer):
    hasty = replace(trainer, settings=trainer.settings.model_copy(update={"learning_rate": 0.021}))
    verdict = with_training(project.manifest().verification.models["blobs"], hasty)
    assert verdict.problems[0].startswith("training: the loss at step 1 is ")


def test_steps_are_timed(project):
    (device,) = Benchmarks.read(project.path / f"results/benchmarks/{HOST}.json").devices
    (trial,) = device.models["blobs"].training
    assert trial.step.p50_ms > 0 and trial.peak_memory_bytes > 0
    report = (project.path / "results/report.html").read_text()
    assert "Training on local" in report and "in 40 steps, as on the stock wheel" in report


def test_the_exported_model_is_the_trained_one(project, trainer, tmp_path, monkeypatch):
    monkeypatch.setenv("ORTSMITH_CACHE", str(project.cache))
    with trainer.run(40) as run:
        shutil.copy(run.checkpoint, tmp_path / "saved")
    assert main(["export", "blobs.onnx", str(tmp_path / "saved"), str(tmp_path / "trained.onnx")]) == 0

    def probabilities(path, batch):
        return onnxruntime.InferenceSession(path).run(None, {"x": batch["x"]})[0]

    seen, unseen = blobs(32, 0), blobs(500, 99)
    loss = -np.log(probabilities(tmp_path / "trained.onnx", seen)[np.arange(32), seen["labels"]]).mean()
    assert loss == pytest.approx(run.course.after[0], rel=1e-4)
    before, after = (
        np.mean(probabilities(path, unseen).argmax(1) == unseen["labels"])
        for path in ("blobs.onnx", tmp_path / "trained.onnx")
    )
    assert before < 0.7 and after > 0.9
