"""Making training files with the real training wheel. tests/slow builds the runtime that trains with them."""

import numpy as np
import onnx
import pytest

from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.cli.main import main
from ortsmith.models.origin.discover import input_digests
from ortsmith.pipeline.job import Job
from ortsmith.pipeline.stages import training
from ortsmith.plan.results import Results
from ortsmith.plan.training import PreparedTraining
from support.conversions import plan_of, save
from support.real import RealProject
from support.training import blobs, classifier, convolutional, write_batches


def prepared(folder, source, **settings):
    plan = plan_of(folder, {"m": {"path": source, "training": {"loss": "cross_entropy", "steps": 4} | settings}})
    digests = input_digests(plan.models["m"].settings, "m")
    model = plan.models["m"].model_copy(update={"training_key": "k", "ingredients": digests})
    plan = plan.model_copy(update={"cache": Cache.of_user(), "models": {"m": model}})
    training.training(Job(plan, model.id, 1, folder))
    return Results(plan).training(model)


def test_the_three_graphs_join_the_merge(real_cache, tmp_path):
    save(classifier(), tmp_path / "m.onnx")
    write_batches(tmp_path / "batches")
    models = {"m": {"path": "m.onnx", "training": {"loss": "cross_entropy", "samples": "batches"}}}
    project = RealProject.create(tmp_path, real_cache, models=models)
    project.run("operators")
    operators = (tmp_path / "results/required_operators.config").read_text()
    assert all(name in operators for name in ("Softmax{", "ReluGrad", "SoftmaxCrossEntropyLoss", "AdamWOptimizer"))
    np.savez(tmp_path / "batches/0.npz", **blobs(8, 7))
    again = project.run("operators")
    assert "prepare_training" in again and "convert_model" not in again


@pytest.mark.parametrize("loss", ["bce_with_logits", "l1"])
def test_the_other_losses_fall(tmp_path, loss):
    course = PreparedTraining.read(prepared(tmp_path, classifier(), loss=loss, steps=12).record).expected
    assert sum(course.after) < sum(course.before)


def test_an_operator_with_no_gradient_is_refused_by_name_unless_it_is_frozen(tmp_path):
    with pytest.raises(OrtsmithError, match=r"models\.m\.training: ONNX Runtime has no gradient for `Softsign`"):
        prepared(tmp_path, classifier("Softsign"))
    head = prepared(tmp_path, classifier("Softsign"), trainable="head_*")
    assert PreparedTraining.read(head.record).trainable == ("head_weight", "head_bias")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda batch: {"x": batch["x"]}, "lacks the input `labels`"),
        (lambda batch: batch | {"labels": np.eye(3)[batch["labels"]]}, r"`labels` has the shape \[4, 3\]"),
        (lambda batch: batch | {"labels": batch["labels"] + 3}, "`labels` holds [345], and the classes are 0 to 2"),
        (lambda batch: batch | {"labels": batch["labels"][:2]}, r"`labels` has the shape \[2\], and .* \[4\]"),
        (lambda batch: batch | {"x": batch["x"] * np.nan}, "NaN or infinite"),
    ],
)
def test_bad_batches_are_refused(tmp_path, change, message):
    np.savez(tmp_path / "batch.npz", **change(blobs(4, 0)))
    with pytest.raises(OrtsmithError, match=message):
        prepared(tmp_path, classifier(), samples=tmp_path / "batch.npz")


def test_export_takes_the_checkpoints_weights_and_refuses_the_wrong_files(tmp_path, capsys):
    checkpoint, output = prepared(tmp_path, classifier()).checkpoint, tmp_path / "out.onnx"
    blank = classifier()
    blank.graph.initializer[0].raw_data = bytes(len(blank.graph.initializer[0].raw_data))
    source = save(blank, tmp_path / "blank.onnx")
    (tmp_path / "cut").write_bytes(checkpoint.read_bytes()[:300])
    for arguments, message in (
        ((save(convolutional(), tmp_path / "other.onnx"), checkpoint, output), "has no such weight"),
        ((source, source, output), "is not a checkpoint"),
        ((source, tmp_path / "cut", output), "cut short"),
        ((source, checkpoint, source), "exists"),
    ):
        assert main(["export", *map(str, arguments)]) == 1
        assert message in capsys.readouterr().err and not output.exists()
    assert main(["export", str(source), str(checkpoint), str(output)]) == 0
    assert onnx.load(output) == classifier()
