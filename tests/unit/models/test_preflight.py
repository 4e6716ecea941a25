"""Models that are refused, with the cause and the remedy."""

import io
import os
import platform
import zipfile

import numpy as np
import onnx
import pytest

from ortsmith.base.errors import OrtsmithError
from ortsmith.models.graph.sessions import onnxruntime
from support.conversions import BOTH, converted, floats, model, save

NEG = "g (float[2] x) => (float[2] y) { y = Neg(x) }"
WHOLE = model("g (float[64] x) => (float[64] y) { y = Add(x, w) }", w=floats(64)).SerializeToString()
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"


def zipped():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("m.onnx", WHOLE)
    return data.getvalue()


def refusal(folder, source, message, **options):
    with pytest.raises(OrtsmithError, match=rf"(?s)^models\.m: .*{message}") as caught:
        converted(folder, source, **options)
    assert not list(folder.rglob("converted.json"))
    return str(caught.value)


FILES = {
    "Git LFS pointer.*git lfs pull": POINTER,
    "truncated": WHOLE[: len(WHOLE) // 2],
    "is empty": b"",
    "zip archive": zipped(),
    "web page": b"<!DOCTYPE html>",
    "already in `.ort` format": b"\x14\0\0\0ORTM" + bytes(20),
    "not an ONNX model": b"hello, world\n",
}


@pytest.mark.parametrize("message", FILES)
def test_a_file_that_is_no_model_is_named_for_what_it_is(tmp_path, message):
    (tmp_path / "m.onnx").write_bytes(FILES[message])
    refusal(tmp_path, tmp_path / "m.onnx", message)


def tree_with_tensor_attributes():
    source = model(
        "g (double[1,1] x) => (float[1,1] y) { y = ai.onnx.ml.TreeEnsembleRegressor <n_targets = 1> (x) }",
        imports=', "ai.onnx.ml": 3',
    )
    values = onnx.numpy_helper.from_array(np.array([0.5]))
    source.graph.node[0].attribute.append(onnx.helper.make_attribute("base_values_as_tensor", values))
    return source


def nested_ifs(depth):
    body = "y0 = Neg(x)"
    for n in range(1, depth + 1):
        then, otherwise = f"t () => (float[2] y{n - 1}) {{ {body} }}", f"e () => (float[2] z{n}) {{ z{n} = Abs(x) }}"
        body = f"y{n} = If <then_branch = {then}, else_branch = {otherwise}> (c)"
    return model(f"g (float[2] x, bool c) => (float[2] y{depth}) {{ {body} }}")


RECURSIVE = '<domain: "my", opset_import: ["my": 1]> F (a) => (b) { b = my.F(a) }'
MODELS = {
    "nest 25 deep, and the limit is 16": nested_ifs(25),
    "`F` calls itself": model(NEG.replace("Neg", "my.F") + RECURSIVE, imports=', "my": 1'),
    'IR version 11 .*Set `onnxruntime` to "1.23.2"': model(NEG, ir=11),
    'opset 24, .*Set `onnxruntime` to "1.24.1"': model(NEG, opset=24),
    'opset 26, .*Set `onnxruntime` to "1.25.1"': model(NEG, opset=26),
    "a release after": model(NEG, opset=99),
    "ai.onnx.ml.*newer release": model(NEG, imports=', "ai.onnx.ml": 9'),
    "`x` has an optional type": model("g (optional(float[2]) x) => (bool y) { y = OptionalHasElement(x) }"),
    "makes an optional value": model("g (float[2] x) => (bool y) { o = Optional(x)\n y = OptionalHasElement(o) }"),
    "custom operator, of the domain `my.ops`": model(NEG.replace("Neg", "my.ops.Mine"), imports=', "my.ops": 1'),
    "Erf.*no CPU kernel": model("g (double[2] x) => (double[2] y) { y = Erf(x) }"),
    "Convv.*cannot|cannot load.*Convv": model(NEG.replace("Neg", "Convv")),
    "`TreeEnsemble`.*opset 3": model(NEG.replace("Neg", "ai.onnx.ml.TreeEnsemble"), imports=', "ai.onnx.ml": 5'),
    "`base_values_as_tensor`.*float32": tree_with_tensor_attributes(),
    "training mode": model(
        "g (float[1,1] x, float[1] p) => (float[1,1] y) { y,m,v = BatchNormalization <training_mode = 1> (x,p,p,p,p) }"
    ),
    "`y` holds bfloat16": model("g (float[2] x) => (bfloat16[2] y) { y = Cast <to = 16> (x) }"),
}


@pytest.mark.parametrize("message", MODELS)
def test_what_a_minimal_build_cannot_run_is_refused(tmp_path, message):
    said = refusal(tmp_path, MODELS[message], f"({message})")
    assert "[ONNXRuntimeError]" not in said
    assert ".cc:" not in said


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has NCHWc kernels")
def test_a_graph_optimized_on_x86_is_refused_for_arm_only(tmp_path):
    source = model("g (float[1,16,8,8] x) => (float[1,16,6,6] y) { y = Conv(x, w) }", w=floats(16, 16, 3, 3))
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "x86.onnx")
    onnxruntime.InferenceSession(source.SerializeToString(), options)
    assert any(node.domain.endswith("nchwc") for node in onnx.load(tmp_path / "x86.onnx").graph.node)
    refusal(tmp_path, tmp_path / "x86.onnx", "only on x86, not on arm", targets=BOTH)


@pytest.fixture
def external(tmp_path):
    source = onnx.load_from_string(WHOLE)
    return save(source, tmp_path / "in" / "m.onnx", save_as_external_data=True, location="data", size_threshold=0)


def point_at(path, **fields):
    source = onnx.load(path, load_external_data=False)
    for entry in source.graph.initializer[0].external_data:
        entry.value = fields.get(entry.key, entry.value)
    path.write_bytes(source.SerializeToString())


@pytest.mark.parametrize(("content", "message"), [(None, "missing"), (b"1234", "truncated"), (POINTER, "Git LFS")])
def test_damaged_external_data_is_refused(tmp_path, external, content, message):
    data = external.with_name("data")
    data.unlink() if content is None else data.write_bytes(content)
    refusal(tmp_path, external, f"external data file .* {message}")


def test_external_data_must_stay_in_the_models_folder(tmp_path, external):
    external.with_name("data").rename(tmp_path / "data")
    point_at(external, location="../data")
    refusal(tmp_path, external, "outside the model's folder")


def test_weights_over_two_gibibytes_are_refused_unread(tmp_path, external, monkeypatch):
    monkeypatch.setattr("support.conversions.input_digests", lambda *_: {})  # planning would hash the 2 GiB
    os.truncate(external.with_name("data"), 2**31)
    point_at(external, length=str(2**31))
    refusal(tmp_path, external, "2 GiB at most")
    os.truncate(external, 2**31)
    refusal(tmp_path, external, "2 GiB at most")
