import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime.quantization import quantize_dynamic

from ortsmith.base.errors import OrtsmithError
from ortsmith.models.cases.limits import cosine
from support.conversions import BOTH, converted, floats, model
from support.networks import TOLERANCE, convolutional, dense, in_constant_nodes, lossy, save_samples, weights

pytestmark = pytest.mark.usefixtures("unforked")

X86, ARM = BOTH
TWO_HEADS = """g (float[n, 4] x, float[n, 4] z) => (float[n, 4] y, float[n, 4] extra) {
    y = Relu(x)  t = Tanh(x)  extra = Mul(t, z) }"""


def outputs(result, inputs=None, target=X86):
    session = onnxruntime.InferenceSession(str(result.files.ort(target)))
    names = [each.name for each in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs or result.inputs()), strict=True))


def assert_close_but_changed(result, target=X86):
    actual, expected = outputs(result, target=target)["y"], result.expected()["y"]
    assert 0.99 < cosine(actual.ravel().astype(float), expected.ravel().astype(float)) < 1


def shrinkage(result):
    return result.files.ort(X86).stat().st_size / result.record.original_bytes


def graph_for(result, target=X86):
    return onnx.load(result.files.optimized / f"m@{target}.onnx")


def test_dynamic_int8_gives_convolutions_a_scheme_that_loads(tmp_path):
    result = lossy(tmp_path, convolutional(), "dynamic_int8")
    assert "ConvInteger" in result.names(X86)
    assert_close_but_changed(result)


@pytest.mark.parametrize("step", ["dynamic_int8", "static_int8", "weights_int8", "weights_int4", "fp16"])
def test_weights_in_constant_nodes_shrink(tmp_path, step):
    result = lossy(tmp_path, in_constant_nodes(dense(256)), step)
    assert shrinkage(result) < {"fp16": 0.55, "weights_int4": 0.2}.get(step, 0.3)
    assert_close_but_changed(result)


@pytest.mark.parametrize(
    "step",
    ["dynamic_int8", "static_int8", "weights_int8", "weights_int4", "fp16", "simplify", "fuse_transformer"],
)
def test_a_step_with_no_effect_is_an_error(tmp_path, step):
    with pytest.raises(OrtsmithError, match=f"models.m.optimize: `{step}`: .* no effect. Remove the step"):
        lossy(tmp_path, model("g (float[n, 4] x) => (float[n, 4] y) { y = Relu(x) }"), step)


@pytest.mark.parametrize("step", ["static_int8", "weights_int8"])
def test_per_channel_scales_raise_an_old_opset(tmp_path, step):
    result = lossy(tmp_path, convolutional(opset=11, ir=6), step)
    graph = graph_for(result)
    assert graph.opset_import[0].version == 13
    assert any(list(each.dims) == [24] and "scale" in each.name for each in graph.graph.initializer)
    assert_close_but_changed(result)


def test_an_opset_that_cannot_be_raised_is_refused(tmp_path):
    text = "g (float[n, 64] x) => (float[n, 64] y) { a = MatMul(x, w)  y = SimplifiedLayerNormalization(a, s) }"
    with pytest.raises(OrtsmithError, match=r"cannot raise opset 11 to 13: .*Export the model"):
        lossy(tmp_path, model(text, opset=11, w=weights(64, 64), s=weights(64)), "static_int8")


def test_quantization_needs_no_symbolic_shapes_and_leaves_no_litter(tmp_path, monkeypatch, capfd):
    text = """g (float[n, 64] x) => (float[m, 64] y) {
        s = ReduceMax<axes = [1], keepdims = 0>(x)  keep = Greater(s, zero)  r = Compress<axis = 0>(x, keep)
        y = MatMul(r, w) }"""
    monkeypatch.chdir(tmp_path)
    result = lossy(tmp_path, model(text, opset=13, w=weights(64, 64), zero=np.float32(0)), "static_int8")
    assert_close_but_changed(result)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "results", "samples"]
    assert [path.name for path in (tmp_path / "in").iterdir()] == ["m.onnx"]
    assert {path.name for path in result.files.folder.iterdir() if path.is_dir()} == {
        "cases",
        "checks",
        "optimized",
        "scenarios",
    }
    assert capfd.readouterr() == ("", "")


def test_static_int8_suits_each_family(tmp_path):
    result = lossy(tmp_path, convolutional(), "static_int8", targets=BOTH)
    for target, largest, activations in ((X86, 64, "uint8_t"), (ARM, 127, "int8_t")):
        assert "QLinearConv" in result.names(target) and not {"Conv", "FusedConv", "Relu"} & result.names(target)
        assert f'QuantizeLinear{{"outputs": {{"0": ["{activations}"]}}}}' in result.operators(target).text
        stored = [onnx.numpy_helper.to_array(each) for each in graph_for(result, target).graph.initializer]
        assert max(np.abs(each).max() for each in stored if each.ndim == 4) == largest


@pytest.mark.parametrize("step", ["dynamic_int8", "static_int8", "weights_int8", "weights_int4", "fp16"])
def test_named_nodes_stay_in_float(tmp_path, step):
    result = lossy(tmp_path, dense(), [{step: {"keep_float": "second"}}])
    stored = graph_for(result).graph.initializer
    assert sum(list(each.dims) == [64, 64] and each.data_type == onnx.TensorProto.FLOAT for each in stored) == 1
    assert_close_but_changed(result)


@pytest.mark.parametrize("reduce_range", [False, True])
def test_dynamic_products_are_those_of_onnx_runtimes_quantizer(tmp_path, reduce_range):
    result = lossy(tmp_path, dense(), [{"dynamic_int8": {"reduce_range": reduce_range}}])
    quantize_dynamic(tmp_path / "in/m.onnx", tmp_path / "theirs.onnx", per_channel=True, reduce_range=reduce_range)
    (theirs,) = onnxruntime.InferenceSession(tmp_path / "theirs.onnx").run(None, result.inputs())
    assert result.names(X86) == {"DynamicQuantizeMatMul", "Relu"}
    np.testing.assert_allclose(outputs(result)["y"], theirs, atol=1e-5)


def test_dynamic_int8_reaches_products_in_branches(tmp_path):
    text = """g (float[n, 256] x) => (float[n, 256] y) { m = ReduceMax<keepdims = 0>(x)  c = Greater(m, zero)
        y = If(c) <then_branch = a () => (float[n, 256] p) { p = MatMul(x, w) },
        else_branch = b () => (float[n, 256] q) { t = Tanh(x)  q = MatMul(t, w) }> }"""
    result = lossy(tmp_path, model(text, w=weights(256, 256), zero=np.float32(0)), "dynamic_int8")
    assert "MatMul" not in result.names(X86) and shrinkage(result) < 0.3
    assert_close_but_changed(result)


@pytest.mark.parametrize("opset", [11, 18])
def test_balance_keeps_what_sets_a_vocabularys_words_apart(tmp_path, opset):
    text = "g (int64[1, s] x) => (float[1, s, 300] y) { e = Gather(table, x)  t = Sin(e)  y = MatMul(t, head) }"
    table = weights(300, 64) + 20 * weights(64, seed=1)
    source, samples = model(text, opset, table=table, head=table.T), tmp_path / "x.npy"
    np.save(samples, np.arange(300)[None])

    def error(*steps):
        result = converted(tmp_path, source, samples=samples, tolerance=TOLERANCE, optimize=steps)
        return (outputs(result)["y"] - result.expected()["y"]).std(-1).mean(), shrinkage(result)

    assert error("balance")[0] < 1e-4
    (plain, _), (balanced, share) = error("dynamic_int8"), error("balance", "dynamic_int8")
    assert balanced < plain / 20 and share < 0.25


def test_int4_takes_sizes_that_fill_no_block(tmp_path):
    assert_close_but_changed(lossy(tmp_path, dense(75), "weights_int4"))


def test_fp16_leaves_operators_without_it_in_float(tmp_path):
    text = "g (float[n, 64] x) => (float[n, 64] y) { a = MatMul(x, w)  y = Celu(a) }"
    assert_close_but_changed(lossy(tmp_path, model(text, w=weights(64, 64)), "fp16"))


def test_each_row_of_a_table_has_its_own_scale(tmp_path):
    table = weights(100, 64) * np.logspace(-4, 2, 100, dtype=np.float32)[:, None]
    np.savez(tmp_path / "s.npz", x=np.array([0]))
    source = model("g (int64[n] x) => (float[n, 64] y) { y = Gather(w, x) }", w=table)
    result = converted(tmp_path, source, samples=tmp_path / "s.npz", tolerance=TOLERANCE, optimize="dynamic_int8")
    assert shrinkage(result) < 0.5
    assert_close_but_changed(result)


def test_removing_an_output_drops_its_operators_and_inputs(tmp_path):
    np.savez(tmp_path / "s.npz", x=floats(1, 4), z=floats(1, 4))
    result = converted(tmp_path, model(TWO_HEADS), samples=tmp_path / "s.npz", optimize={"keep_outputs": "y"})
    assert result.names(X86) == {"Relu"}
    assert list(result.inputs()) == ["x"] and list(outputs(result)) == ["y"]


def test_a_kept_output_keeps_what_its_subgraphs_read(tmp_path):
    text = """g (float[2] x, bool c) => (float[2] y, float[2] t) { t = Tanh(x)  y = If(c) <
        then_branch = a () => (float[2] p) { p = Neg(t) }, else_branch = b () => (float[2] q) { q = Abs(x) }> }"""
    result = converted(tmp_path, model(text), optimize={"keep_outputs": "y"})
    x = floats(2)
    assert np.allclose(outputs(result, {"x": x, "c": np.array(True)})["y"], -np.tanh(x))


@pytest.mark.parametrize("opset", [9, 18])
def test_top_k_replaces_the_scores(tmp_path, opset):
    result = converted(
        tmp_path, model("g (float[n, 9] x) => (float[n, 9] y) { y = Neg(x) }", opset), optimize={"top_k": {"k": 3}}
    )
    x = floats(2, 9)
    found = outputs(result, {"x": x})
    assert list(found) == ["y_values", "y_indices"]
    assert np.array_equal(found["y_indices"], np.argsort(x)[:, :3])
    assert np.array_equal(found["y_values"], -np.sort(x)[:, :3])


def test_dimensions_of_the_same_unknown_name_are_set_per_input(tmp_path):
    source = model("g (float[a, b] x) => (int64[2] y) { y = Shape(x) }")
    for each in source.graph.input[0].type.tensor_type.shape.dim:
        each.dim_param = "?"
    result = converted(tmp_path, source, optimize={"fix_shapes": {"x": [3, 5]}})
    assert outputs(result)["y"].tolist() == [3, 5] and "Shape" not in result.names(X86)
    with pytest.raises(OrtsmithError, match="Use `fix_shapes`"):
        converted(tmp_path, source, optimize={"fix_dimensions": {"?": 3}})


def test_a_fixed_input_can_be_made_smaller(tmp_path):
    source = onnx.shape_inference.infer_shapes(convolutional())
    result = converted(tmp_path, source, optimize=[{"fix_dimensions": {"n": 3}}, {"fix_shapes": {"x": [3, 24, 4, 4]}}])
    assert outputs(result)["y"].shape == (3, 24, 4, 4)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"fix_dimensions": {"nn": 1}}, "no input has a dimension named `nn`. Did you mean `n`"),
        ({"fix_shapes": {"xx": [1, 4]}}, "no input `xx`. Did you mean `x`"),
        ({"fix_shapes": {"x": [4]}}, "`x` has 2 dimensions, not 1"),
        ({"keep_outputs": "extr"}, "no output `extr`. Did you mean `extra`"),
        ({"keep_outputs": ["y", "extra"]}, "no effect"),
        ({"top_k": {"k": 2}}, "Set `output` to one of: y, extra"),
        ({"top_k": {"k": 5, "output": "y"}}, "the last axis of `y` has 4"),
        ({"opset": 17}, "has opset 18 already"),
        ({"opset": 99}, "cannot raise opset 18 to 99"),
    ],
)
def test_mistakes_are_refused(tmp_path, step, message):
    with pytest.raises(OrtsmithError, match=message):
        converted(tmp_path, model(TWO_HEADS), optimize=step)


def test_a_mistyped_node_is_refused(tmp_path):
    with pytest.raises(OrtsmithError, match=r"no such node\. Did you mean `second`"):
        lossy(tmp_path, dense(), {"dynamic_int8": {"keep_float": "secnd"}})


@pytest.mark.parametrize(
    ("body", "operator"),
    [
        ("a = Add(x, three)  b = Clip(a, zero, six)  c = Mul(x, b)  y = Div(c, six)", "HardSigmoid"),
        (
            "s = Mul(x, x)  c = Mul(x, s)  a = Mul(c, small)  b = Add(x, a)  d = Mul(root, b)  t = Tanh(d)"
            "  e = Add(t, one)  f = Mul(half, e)  y = Mul(f, x)",
            "FastGelu",
        ),
    ],
)
def test_simplify_replaces_a_function_and_leaves_its_lookalike(tmp_path, body, operator):
    numbers = {"three": 3, "zero": 0, "six": 6, "small": 0.044715, "root": 0.7978846, "one": 1, "half": 0.5}
    constants = {name: np.float32(number) for name, number in numbers.items()}
    text = f"g (float[n, 50] x) => (float[n, 50] y) {{ {body} }}"
    result = converted(tmp_path, model(text, **constants), optimize="simplify")
    assert operator in result.names(X86) and len(result.names(X86)) <= 2
    assert np.allclose(outputs(result)["y"], result.expected()["y"], atol=1e-6)
    near = constants | {"three": np.float32(3.001), "small": np.float32(0.0448)}
    with pytest.raises(OrtsmithError, match="no effect"):
        converted(tmp_path, model(text, **near), optimize="simplify")


def test_simplify_looks_a_one_hot_product_up(tmp_path):
    text = """g (int32[n, 1] x) => (float[n, 3] y) { e = Equal(x, classes)  h = Cast<to = 1>(e)  y = MatMul(h, w) }"""
    table = weights(5, 3)
    result = converted(tmp_path, model(text, classes=np.arange(5, dtype=np.int32), w=table), optimize="simplify")
    assert "MatMul" not in result.names(X86)
    found = outputs(result, {"x": np.array([[0], [4], [5], [-1], [-3], [99]], np.int32)})["y"]
    assert np.array_equal(found, np.vstack([table[[0, 4]], np.zeros((4, 3))]))


def test_gemms_that_share_a_weight_stay_right(tmp_path):
    text = "g (float[n, 64] x) => (float[n, 64] y) { a = Gemm<transB = 1>(x, w)  b = Tanh(a)  y = Gemm(b, w, c) }"
    for step in ("dynamic_int8", "weights_int8", "weights_int4", "static_int8"):
        assert_close_but_changed(lossy(tmp_path, model(text, w=weights(64, 64), c=weights(1, 64)), step))


def test_fuse_transformer_joins_a_residual_and_its_normalization(tmp_path):
    text = """g (float[n, 5, 64] x) => (float[n, 5, 64] y) { p = MatMul(x, w)  t = Tanh(x)  r = Add(p, t)
        m = ReduceMean<axes = [-1]>(r)  d = Sub(r, m)  s = Pow(d, two)  v = ReduceMean<axes = [-1]>(s)
        e = Add(v, tiny)  q = Sqrt(e)  n = Div(d, q)  g = Mul(n, gain)  y = Add(g, bias) }"""
    constants = {"two": np.float32(2), "tiny": np.float32(1e-5), "gain": weights(64), "bias": weights(64, seed=1)}
    result = converted(tmp_path, model(text, opset=11, w=weights(64, 64), **constants), optimize="fuse_transformer")
    assert "SkipLayerNormalization" in {node.op_type for node in graph_for(result).graph.node}
    assert np.allclose(outputs(result)["y"], result.expected()["y"], atol=1e-5)


def test_calibration_and_judging_use_different_samples(tmp_path):
    result = lossy(tmp_path, dense(), "static_int8")
    judged = [result.inputs(case)["x"] for case in range(result.record.cases)]
    assert np.array_equal(judged, [np.load(tmp_path / f"samples/{number}.npz")["x"] for number in (0, 2, 4, 6)])
    scale = next(each for each in graph_for(result).graph.initializer if each.name == "x_scale")
    others = np.array([np.load(tmp_path / f"samples/{number}.npz")["x"] for number in (1, 3, 5, 7)])
    assert onnx.numpy_helper.to_array(scale) == pytest.approx(np.ptp(others) / 255)


@pytest.mark.parametrize(("rows", "judged"), [(16, 8), (4, 4)])
def test_one_batch_is_split_if_it_has_enough_rows(tmp_path, caplog, rows, judged):
    samples = save_samples(tmp_path / "s", dense(), count=1, rows=rows)
    result = converted(tmp_path, dense(), samples=samples / "0.npz", tolerance=TOLERANCE, optimize="static_int8")
    assert len(result.inputs()["x"]) == judged
    assert ("too few" in caplog.text) == (rows == judged)
