"""Optimizers of ONNX Runtime's that change results."""

import logging

import numpy as np
import pytest

from ortsmith.models.cases.runs import Wheel
from ortsmith.models.ort import faults
from support.conversions import Converted, converted, floats, model, plan_of

pytestmark = pytest.mark.usefixtures("unforked")

POOL = "g (float[1,1,4,4] x) => (float[1,1,?,?] y) {{ q = Pad(x, p) y = {} }}"
PADS = np.array([0, 0, 0, 0, 0, 0, 1, 1])
FAULTY = {
    "MaxPool": ("Pad_Fusion", model(POOL.format("MaxPool <kernel_shape = [3, 3], strides = [2, 2]> (q)"), p=PADS)),
    "AveragePool": (
        "Pad_Fusion",
        model(POOL.format("AveragePool <kernel_shape = [3, 3], pads = [1, 1, 1, 1]> (q)"), p=PADS),
    ),
    "Transpose": (
        "GemmTransposeFusion",
        model(
            "g (float[4,4] x) => (float[4,4] y) { t = Transpose <perm = [0, 1]> (x) y = Gemm(t, w) }", w=floats(4, 4)
        ),
    ),
    "Div": (
        "DivMulFusion",
        model("g (int64[9] x) => (int64[9] y) { d = Div(one, x) s = Mul(x, x) y = Mul(d, s) }", one=np.int64(1)),
    ),
}


def assert_right(result, source, name="x86"):
    x = result.inputs()["x"]
    original = Wheel(source)
    for inputs in ({"x": x}, {"x": -np.abs(x) - 1}):
        np.testing.assert_allclose(Wheel(result.files.ort(name)).run(inputs)["y"], original.run(inputs)["y"], rtol=1e-5)


@pytest.mark.parametrize("name", FAULTY)
def test_a_known_fault_is_kept_out(tmp_path, name):
    optimizer, source = FAULTY[name]
    result = converted(tmp_path, source)
    assert result.checks().left_out == {optimizer: faults.KNOWN[optimizer][1]}
    assert_right(result, tmp_path / "in/m.onnx")


@pytest.mark.parametrize("name", ["MaxPool", "Transpose", "Div"])
def test_an_unknown_fault_is_traced_to_its_optimizer(tmp_path, monkeypatch, caplog, name):
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(faults, "KNOWN", {})
    optimizer, source = FAULTY[name]
    result = converted(tmp_path, source)
    assert list(result.checks().left_out) == [optimizer]
    assert f"models.m: {optimizer} is left out: with it, output `y`" in caplog.text
    assert_right(result, tmp_path / "in/m.onnx")


def test_steps_do_not_bring_a_fault_back(tmp_path, monkeypatch):
    monkeypatch.setattr(faults, "KNOWN", {})
    text = POOL.format("MaxPool <kernel_shape = [3, 3], strides = [2, 2]> (q)")
    result = converted(tmp_path, model(text, 13, p=PADS), optimize=[{"opset": 18}])
    assert_right(result, tmp_path / "in/m.onnx", "linux-x86_64")


def test_an_optimizer_that_breaks_the_graph_is_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(faults, "KNOWN", {})
    text = "g (float[3,4] x) => (float[3,5] y) { t = Transpose <perm = [0, 1]> (x) y = Gemm(t, w) }"
    result = converted(tmp_path, model(text, w=floats(4, 5)))
    assert list(result.checks().left_out) == ["GemmTransposeFusion"]
    assert_right(result, tmp_path / "in/m.onnx")


def test_an_optimizer_with_no_known_name_switches_all_off(tmp_path, monkeypatch):
    monkeypatch.setattr(faults, "KNOWN", {})
    monkeypatch.setattr("ortsmith.models.proof.optimizers.OPTIMIZERS", ["ConstantFolding"])
    result = converted(tmp_path, FAULTY["MaxPool"][1])
    assert list(result.checks().left_out) == [faults.EVERY_OPTIMIZER]
    assert_right(result, tmp_path / "in/m.onnx")


@pytest.mark.parametrize(
    ("own", "names"),
    [
        ({}, {"FusedConv"}),
        ({"level": "basic"}, {"Conv", "Relu"}),
        ({"leave_out": "ConvActivationFusion"}, {"Conv", "Relu"}),
    ],
)
def test_one_model_can_have_its_own_settings(tmp_path, own, names):
    source = model("g (float[1,1,4,4] x) => (float[1,1,4,4] y) { c = Conv(x, w) y = Relu(c) }", w=floats(1, 1, 1, 1))
    plan = plan_of(tmp_path, {"m": {"path": source, "convert": own}})
    assert Converted(plan, "m").names() == names
