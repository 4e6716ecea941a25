"""What is handed to the training wheel."""

import numpy as np
import onnx
import onnxruntime
import pytest

from ortsmith.base.errors import OrtsmithError
from ortsmith.config.models import TrainingSettings
from ortsmith.models.training.forward import forward_model
from ortsmith.models.training.normalization import freeze_normalization
from ortsmith.models.training.weights import split_weights
from support.conversions import floats, model
from support.training import classifier, convolutional

TWO_OUTPUTS = "g (float[N,2] x) => (float[N,2] a, int64[N,1] b) { a = MatMul(x, w)\n b = ArgMax <axis = 1> (a) }"


def forward(source, loss="cross_entropy", **settings):
    return forward_model(source, TrainingSettings(loss=loss, **settings), "here")


def test_a_softmax_is_not_applied_twice():
    assert [node.op_type for node in forward(classifier()).graph.node] == ["Gemm", "Relu", "Gemm"]
    assert "Softmax" not in {node.op_type for node in forward(classifier(opset=11)).graph.node}
    assert forward(classifier(), "mse").graph.node[-1].op_type == "Softmax"


def test_an_old_export_with_weights_in_constant_nodes_and_inputs_is_trainable():
    text = """g (float[N,2] x, float[2] b) => (float[N,2] y) {
        w = Constant <value = float[2,2] {1, 2, 3, 4}> ()\n half = Constant <value = float[1] {0.5}> ()
        m = MatMul(x, w)\n a = Add(m, b)\n y = Mul(a, half) }"""
    result = forward(model(text, 11, 6, b=floats(2)))
    onnx.checker.check_model(result)
    assert (result.opset_import[0].version, [value.name for value in result.graph.input]) == (13, ["x"])
    assert split_weights(result.graph, ["*"], "here") == (["w", "b"], [])
    assert split_weights(result.graph, ["half"], "here") == (["half"], ["w", "b"])


def test_statistics_and_settings_are_never_trained_and_a_single_bias_is():
    trainable, frozen = split_weights(convolutional().graph, ["*"], "here")
    assert (trainable, frozen) == (["filters", "scale", "shift", "dense", "offset"], ["mean", "variance"])


@pytest.mark.parametrize(("trainable", "stays"), [(["w"], False), (["shift"], True)])
def test_batch_normalization_that_is_not_trained_keeps_its_statistics(trainable, stays):
    text = """g (float[N,2,3] x) => (float[N,2,3] y) {
        n = BatchNormalization <epsilon = 0.1> (x, scale, shift, mean, variance)\n y = Mul(n, w) }"""
    scale, shift, mean, variance = floats(4, 2)
    source = model(text, scale=scale, shift=shift, mean=mean, variance=abs(variance), w=floats(3))

    def outputs():
        return onnxruntime.InferenceSession(source.SerializeToString()).run(None, {"x": floats(5, 2, 3)})

    before = outputs()
    freeze_normalization(source, trainable)
    assert any(node.op_type == "BatchNormalization" for node in source.graph.node) == stays
    np.testing.assert_allclose(outputs(), before, atol=1e-6)


def test_a_misspelled_weight_is_refused():
    with pytest.raises(OrtsmithError, match=r"here\.trainable: `haed_bias` matches no .*Did you mean `head_bias`"):
        split_weights(classifier().graph, ["body_*", "haed_bias"], "here")


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (TWO_OUTPUTS, {}, "set `output` to the one that the loss reads, of a, b"),
        (TWO_OUTPUTS, {"output": "b"}, "a loss reads float32"),
        (TWO_OUTPUTS, {"output": "c"}, "computes no `c`"),
        ("g (float[2] x) => (float[2] y) { y = MatMul(x, w) }", {}, r"reads \[batch, classes\]"),
        ("g (float[N,2] labels) => (float[N,2] y) { y = MatMul(labels, w) }", {}, "uses that name"),
    ],
)
def test_a_loss_that_does_not_fit_the_model_is_refused(text, settings, message):
    with pytest.raises(OrtsmithError, match=message):
        forward(model(text, w=np.eye(2, dtype="f")), **settings)
