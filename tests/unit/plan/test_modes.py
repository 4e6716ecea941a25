"""Which modes of kernels a runtime is asked to leave out."""

import pytest
from onnxruntime.tools.reduced_build_config_parser import parse_config

from ortsmith.models.checks.coverage import missing_operators
from ortsmith.plan.operators import modes
from ortsmith.plan.operators.parse import parse_operators
from ortsmith.plan.operators.required import union
from support.conversions import merged, model, plan_of
from support.modes import MODELS, PLAIN, on_an_image, pad, written


def needed(required):
    return {mode.name for mode in modes.MODES if required.needs(mode)}


def test_every_mode_that_a_node_can_need_has_a_model():
    assert MODELS.keys() == {mode.name for mode in modes.MODES if mode.settings}


@pytest.mark.parametrize("name", MODELS)
def test_a_file_needs_the_modes_of_its_nodes(tmp_path, name):
    required = written(MODELS[name][0], tmp_path / "m.ort").required
    also = {"Resize.linear"} if name in ("Resize.antialias", "Resize.tf_crop_and_resize") else set()
    assert needed(required) == {name, *also}
    assert parse_operators(required.text, "text") == required


@pytest.mark.parametrize("name", PLAIN)
def test_a_plain_node_needs_none(tmp_path, name):
    required = written(PLAIN[name][0], tmp_path / "m.ort").required
    assert not needed(required)


@pytest.mark.parametrize(
    ("body", "mode"),
    [
        ("y, where = MaxPool<kernel_shape=[2,2]>(x)", "MaxPool.indices"),
        ("y = MaxPool<kernel_shape=[2,2], storage_order=1>(x)", "MaxPool.indices"),
        ("y = Conv(x, x)", "Conv.3d"),
        ("y = LogSoftmax<axis=0>(x)", "Softmax.axis"),
    ],
)
def test_other_ways_to_need_a_mode(tmp_path, body, mode):
    assert needed(written(on_an_image(body)[0], tmp_path / "m.ort").required) == {mode}


def test_a_subgraph_counts_and_so_does_the_default(tmp_path):
    body = """g (bool c, float[2] x, int64[2] pads) => (float[n] y) {
        y = If(c) <then_branch = a () => (float[n] r) { r = Pad<mode="edge">(x, pads) },
                   else_branch = b () => (float[n] s) { s = Pad(x, pads) }>
    }"""
    assert needed(written(model(body), tmp_path / "m.ort").required) == {"Pad.edge", "Pad.constant"}


def test_a_union_leaves_out_only_what_no_part_needs(tmp_path):
    edge, wrap, cubic = (
        written(MODELS[name][0], tmp_path / "m.ort").required for name in ("Pad.edge", "Pad.wrap", "Resize.cubic")
    )
    assert needed(union([edge, wrap, cubic])) == {"Pad.edge", "Pad.wrap", "Resize.cubic"}
    assert list(missing_operators(wrap, edge | cubic)) == ["mode Pad.wrap"]
    # It shares Resize's code, and a config that names no modes needs them all.
    assert needed(cubic | parse_operators("ai.onnx;9;Upsample", "old")) == {name for name in MODELS if "Resize" in name}


def test_upstream_reads_the_same_operators(tmp_path):
    required = written(MODELS["Pad.edge"][0], tmp_path / "m.ort").required
    (tmp_path / "config").write_text(required.text)
    assert "Pad.wrap" in required.text
    assert parse_config(str(tmp_path / "config"))[0] == {"ai.onnx": {21: {"Pad"}}}


def unused_with(folder, **config):
    (requirement,) = merged(plan_of(folder, {"m": pad("edge")[0]}, **config)).values()
    return parse_operators(requirement.operators, "merged").unused


def test_a_minimal_build_leaves_out_the_other_modes(tmp_path):
    assert unused_with(tmp_path) == {modes.CONSTANT, modes.REFLECT, modes.WRAP, modes.UNLISTED}


@pytest.mark.parametrize(
    "config",
    [
        {"build": {"type_reduction": False}},
        {"build": {"kind": "extended"}},
        {"build": {"kind": "full"}},
        {"build": {"engine": "upstream"}},
        {"convert": {"style": "Runtime"}},
    ],
    ids=str,
)
def test_other_builds_keep_every_mode(tmp_path, config):
    assert not unused_with(tmp_path, **config)


def test_a_hand_written_config_keeps_every_mode_of_its_operators(tmp_path):
    (path := tmp_path / "extra.config").write_text("ai.onnx;13;Pad\n# without modes: Pad.wrap\n")
    assert not unused_with(tmp_path, operator_configs=[path])
