"""Samples, and the inputs that are generated when there are none."""

import numpy as np
import onnx
import pytest

from ortsmith.base.errors import OrtsmithError
from ortsmith.models.cases import reference, samples
from support.conversions import converted, floats, model

pytestmark = pytest.mark.usefixtures("unforked")

ML = ', "ai.onnx.ml": 3'
TWO_INPUTS = "g (float[N,2] audio, int32[N] ids) => (float[N,2] y, int32[N] z) { y = Neg(audio)\n z = Neg(ids) }"
GOOD = {"audio": floats(3, 2), "ids": np.arange(3, dtype=np.int32)}


def all_inputs(result, name):
    return np.concatenate([result.inputs(case)[name].ravel() for case in range(result.record.cases)])


def test_indices_cover_their_tables_and_masks_are_masks(tmp_path):
    text = """g (int64[B,S] ids, int64[B,S] types, int64[B,S] attention_mask) => (float[B,S,4] y, int64[B,S] m) {
        narrow = Cast <to = 6> (types)\n a = Gather(words, ids)\n b = Gather(kinds, narrow)\n y = Add(a, b)
        m = Neg(attention_mask) }"""
    result = converted(tmp_path, model(text, words=floats(500, 4), kinds=floats(2, 4)))
    assert 400 < all_inputs(result, "ids").max() < 500
    assert set(all_inputs(result, "types")) == set(all_inputs(result, "attention_mask")) == {0, 1}
    assert result.inputs(0)["attention_mask"].all()
    assert [result.inputs(case)["ids"].shape for case in range(3)] == [(1, 32), (2, 32), (1, 32)]
    assert result.record.samples == "generated"


@pytest.mark.parametrize(("compared_with", "rate"), [(8000, 8000), (0, 16000)])
def test_a_sample_rate_is_one_that_the_model_knows(tmp_path, compared_with, rate):
    source = model("g (int64 sr) => (bool y) { y = Equal(sr, known) }", known=np.int64(compared_with))
    assert set(all_inputs(converted(tmp_path, source), "sr")) == {rate}


def test_strings_and_maps_use_the_models_vocabulary(tmp_path):
    text = """g (string[N] s, map(string, float) m) => (int64[N] y, float[1,2] v) {
        y = ai.onnx.ml.LabelEncoder <keys_strings = ["red", "green"], values_int64s = [1, 2]> (s)
        v = ai.onnx.ml.DictVectorizer <string_vocabulary = ["age", "size"]> (m) }"""
    result = converted(tmp_path, model(text, imports=ML))
    assert set(all_inputs(result, "s")) <= {"red", "green"}
    assert result.expected()["v"].all()
    assert result.record.type_support == ("maps",)


def test_sequences_are_generated(tmp_path):
    source = model("g (seq(float[2]) xs) => (float[?] y) { y = ConcatFromSequence <axis = 0> (xs) }")
    result = converted(tmp_path, source)
    np.testing.assert_array_equal(result.expected()["y"], np.concatenate(result.inputs()["xs"]))


@pytest.mark.forks
def test_inputs_avoid_nan_outputs_and_division_by_zero(tmp_path):
    text = "g (float[99] x, int32[99] n) => (float[99] y, int32[99] z) { y = Log(x)\n z = Div(n, n) }"
    result = converted(tmp_path, model(text))
    assert all(np.isfinite(result.expected(case)["y"]).all() for case in range(3))


def test_a_model_that_takes_one_size_asks_for_shapes_and_then_uses_them(tmp_path):
    source = model(
        "g (float[B,N] x, float[B,N] o) => (float[1,77] y) { s = Add(x, o)\n y = Reshape(s, to) }", to=[1, 77]
    )
    with pytest.raises(OrtsmithError, match=r"(?s)fails on generated inputs \(x \[1, 32\].*`shapes`.*`samples`"):
        converted(tmp_path, source)
    result = converted(tmp_path, source, shapes={"x": [1, 77]})
    assert result.inputs(1)["o"].shape == (1, 77)


def test_dimensions_named_with_a_question_mark_are_independent(tmp_path):
    source = model("g (float[a,a] x) => (float[?,?] y) { y = Neg(x) }")
    for dimension in source.graph.input[0].type.tensor_type.shape.dim:
        dimension.dim_param = "?"
    assert converted(tmp_path, source).inputs()["x"].shape == (1, 32)


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({"audoi": [1, 2]}, "Did you mean `audio`"),
        ({"audio": [1, 3]}, r"takes \[N, 2\]"),
        ({"audio": [2]}, r"takes \[N, 2\]"),
        ({"ids": [10**12]}, "the limit is"),
    ],
)
def test_wrong_shapes_are_refused(tmp_path, shapes, message):
    with pytest.raises(OrtsmithError, match=message):
        converted(tmp_path, model(TWO_INPUTS), shapes=shapes)


def test_samples_in_numpys_default_types_are_narrowed(tmp_path):
    np.savez_compressed(tmp_path / "s.npz", audio=np.asfortranarray(GOOD["audio"], float), ids=[0, 1, 2])
    result = converted(tmp_path, model(TWO_INPUTS), samples=tmp_path / "s.npz")
    assert (result.record.samples, result.record.cases) == ("given", 1)
    for name, array in GOOD.items():
        np.testing.assert_array_equal(result.inputs()[name], array, strict=True)
    np.testing.assert_array_equal(result.expected()["y"], -GOOD["audio"])


def test_a_folder_of_samples_is_read_in_natural_order(tmp_path):
    folder = tmp_path / "samples"
    for number in (2, 10):
        (case := folder / f"test_data_set_{number}").mkdir(parents=True)
        onnx.save_tensor(onnx.numpy_helper.from_array(np.float32([number])), case / "input_0.pb")
    np.savez(folder / "a.npz", np.float32([1]))
    (folder / "._a.npz").write_bytes(b"\0\5\x16\7")
    result = converted(tmp_path, model("g (float[1] x) => (float[1] y) { y = Neg(x) }"), samples=folder)
    assert all_inputs(result, "x").tolist() == [1, 2, 10]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"audoi": GOOD["audio"], "ids": GOOD["ids"]}, "Did you mean `audio`"),
        ({"audio": GOOD["audio"]}, "lacks the input `ids`"),
        (GOOD | {"audio": floats(2)}, r"shape \[2\], but the model takes \[N, 2\]"),
        (GOOD | {"ids": [2**40, 0, 0]}, "do not fit the model's int32"),
        (GOOD | {"ids": [0.5, 0, 0]}, "do not fit the model's int32"),
        (GOOD | {"ids": ["a", "b", "c"]}, "do not fit"),
        (GOOD | {"ids": np.array([{}, {}, {}])}, "never unpickled"),
    ],
)
def test_wrong_samples_are_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "s.npz", **arrays)
    with pytest.raises(OrtsmithError, match=rf"s\.npz.*{message}"):
        converted(tmp_path, model(TWO_INPUTS), samples=tmp_path / "s.npz")


def test_cut_oversized_and_absent_samples_are_refused(tmp_path, monkeypatch):
    path = tmp_path / "s.npz"
    with pytest.raises(OrtsmithError, match=r"holds no `\.npz`"):
        converted(tmp_path, model(TWO_INPUTS), samples=tmp_path)
    np.savez(path, **GOOD)
    monkeypatch.setattr(samples, "MAX_BYTES", 100)
    with pytest.raises(OrtsmithError, match="at most"):
        converted(tmp_path, model(TWO_INPUTS), samples=path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(OrtsmithError, match=r"not a whole `\.npz`"):
        converted(tmp_path, model(TWO_INPUTS), samples=path)


def test_samples_that_the_model_rejects_are_named(tmp_path):
    np.savez(tmp_path / "s.npz", i=[9])
    source = model("g (int64[1] i) => (float[1] y) { y = Gather(w, i) }", w=floats(2))
    with pytest.raises(OrtsmithError, match=r"original model fails on .*s\.npz.*out of data bounds"):
        converted(tmp_path, source, samples=tmp_path / "s.npz")


def test_an_empty_sequence_is_refused_before_the_build(tmp_path):
    np.savez(tmp_path / "s.npz", xs=np.empty((0, 2)))
    source = model("g (seq(float[2]) xs) => (int64 n) { n = SequenceLength(xs) }")
    with pytest.raises(OrtsmithError, match="`xs` is an empty sequence"):
        converted(tmp_path, source, samples=tmp_path / "s.npz")


@pytest.mark.forks
def test_a_loop_that_never_ends_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(reference, "GENERATED_SECONDS", 0.2)
    text = """g (float[1] x, bool c) => (float[1] y) { y = Loop(, c, x) <body = b (int64 i, bool k, float[1] v)
        => (bool l, float[1] w) { l = Identity(k) w = Neg(v) }> }"""
    with pytest.raises(OrtsmithError, match=r"models\.m: .*did not end within .* `samples`"):
        converted(tmp_path, model(text))


@pytest.mark.forks
def test_an_integer_division_by_zero_is_named(tmp_path):
    text = "g (int64[4] x) => (int64[4] y) { z = Sub(x, x) y = Div(x, z) }"
    with pytest.raises(OrtsmithError, match=r"(?s)models\.m: .*division by zero.*`samples`"):
        converted(tmp_path, model(text))
