"""What each target's runtime is asked to hold."""

import subprocess
import sys

import numpy as np
import pytest

from ortsmith.base.errors import OrtsmithError
from ortsmith.base.package import PROJECT
from ortsmith.plan.operators.parse import parse_operators, read_operators
from ortsmith.plan.requirement import Features
from ortsmith.plan.results import Results
from support.conversions import BOTH, floats, merged, model, plan_of

pytestmark = pytest.mark.usefixtures("unforked")

X86 = "linux-x86_64"
LANGID = PROJECT / "models" / "langid.onnx"


def product(element, opset):
    return model(f"g ({element}[2] x) => ({element}[1] y) {{ y = ReduceProd(x) }}", opset)


def with_config(tmp_path, text, **config):
    (tmp_path / "ops.config").write_text(text)
    return plan_of(tmp_path, {"m": product("int32", 18)}, operator_configs=[tmp_path / "ops.config"], **config)


def test_two_models_types_are_united(tmp_path):
    requirement = merged(plan_of(tmp_path, {"a": product("int32", 13), "b": product("int64", 18)}))[X86]
    both = 'ReduceProd{"inputs": {"0": ["int32_t", "int64_t"]}}'
    assert requirement.operators == f"ai.onnx;13;{both}\nai.onnx;18;{both}\n"
    assert requirement.features == Features()


def test_type_reduction_can_be_switched_off(tmp_path):
    plan = plan_of(tmp_path, {"a": product("int32", 18)}, build={"type_reduction": False})
    assert merged(plan)[X86].operators == "ai.onnx;18;ReduceProd\n"


def test_the_public_config_covers_every_target(tmp_path):
    text = "g (float[4] x) => (float[4] y) { q = QuantizeLinear(x, s, z)\n y = DequantizeLinear(q, s, z) }"
    plan = plan_of(tmp_path, {"m": model(text, s=np.float32(0.1), z=np.int8(0))}, BOTH)
    x86, arm = (parse_operators(each.operators, "") for each in merged(plan).values())
    assert x86 != arm
    assert read_operators(Results(plan).operators) == x86 | arm


def test_softmax_gets_the_transpose_code_that_it_calls(tmp_path):
    text = """g (float[2,3] x, int64[2,3] i) => (float[2,3] y, int64[3,2] t) {
        y = Softmax <axis = 0> (x)\n t = Transpose(i) }"""
    operators = merged(plan_of(tmp_path, {"m": model(text)}))[X86].operators
    assert 'Transpose{"inputs": {"0": ["float", "int64_t"]}}' in operators


def test_features_follow_a_scikit_learn_model(tmp_path):
    assert merged(plan_of(tmp_path, {"m": LANGID}))[X86].features == Features(ml_ops=True, contrib_ops=True)


@pytest.mark.parametrize(("setting", "cause"), [("ml_ops", "ai.onnx.ml;1;"), ("contrib_ops", "Tokenizer")])
def test_a_setting_that_conflicts_with_a_model_is_refused(tmp_path, setting, cause):
    with pytest.raises(OrtsmithError, match=rf"models\.m: needs .*{cause}.*`build\.{setting}` is false"):
        merged(plan_of(tmp_path, {"m": LANGID}, build={setting: False}))


def test_layer_normalization_before_opset_17_is_a_contrib_kernel(tmp_path):
    text = "g (float[2,4] x) => (float[2,4] y) { y = LayerNormalization(x, s) }"
    for opset, contrib in ((16, True), (17, False)):
        plan = plan_of(tmp_path, {"m": model(text, opset, s=floats(4))})
        assert merged(plan)[X86].features == Features(contrib_ops=contrib)


def test_settings_can_add_features(tmp_path):
    plan = plan_of(tmp_path, {"m": product("int32", 18)}, build={"ml_ops": True}, convert={"style": "Runtime"})
    assert merged(plan)[X86].features == Features(ml_ops=True, extended=True)


def test_hand_written_configs_add_operators_and_features(tmp_path):
    text = 'ai.onnx;18;ReduceProd,OptionalHasElement\nai.onnx;19;Cast{"outputs": {"0": ["Float8E5M2"]}}\n'
    requirement = merged(with_config(tmp_path, text))[X86]
    assert requirement.operators.startswith("ai.onnx;18;OptionalHasElement,ReduceProd\n")
    assert requirement.features == Features(optional=True, float8=True)


def test_a_refused_config_leaves_the_last_result(tmp_path):
    plan = with_config(tmp_path, "ai.onnx;11;Conv")
    before = merged(plan)[X86].operators
    with pytest.raises(OrtsmithError, match=r"ops\.config:1: .*not on arm"):
        merged(with_config(tmp_path, "com.microsoft.nchwc;1;Conv", targets=BOTH))
    assert Results(plan).operators.read_text() == before


@pytest.mark.parametrize(
    ("stages", "slow"),
    [("merge, publish", "numpy onnx onnxruntime flatbuffers"), ("convert", "sympy onnxruntime.quantization")],
)
def test_stages_on_the_hot_path_import_nothing_slow(stages, slow):
    code = f"import sys; from ortsmith.pipeline.stages import {stages}; print(*sys.modules)"
    assert not set(subprocess.check_output([sys.executable, "-c", code], text=True).split()) & set(slow.split())


def test_a_config_saved_during_the_run_is_not_filed_under_its_old_key(tmp_path):
    (tmp_path / "ops.config").write_text("ai.onnx;13;Abs")
    relu = model("g (float[1] x) => (float[1] y) { y = Relu(x) }")
    plan = plan_of(tmp_path, {"m": relu}, operator_configs=[tmp_path / "ops.config"])
    (tmp_path / "ops.config").write_text("ai.onnx;13;Neg")
    with pytest.raises(OrtsmithError, match=r"ops\.config: its files changed during the run"):
        merged(plan)
    (tmp_path / "ops.config").write_text("ai.onnx;13;Abs")
    assert "Abs" in merged(plan)["linux-x86_64"].operators
