import numpy as np
import onnx
import onnxruntime
import pytest

from ortsmith.config.optimize import Lossy
from ortsmith.models.graph.protos import all_graphs
from ortsmith.models.transforms.graphs import NoEffect, name_nodes
from ortsmith.models.transforms.weights import Fp16
from support.conversions import converted, floats, model
from support.networks import TOLERANCE, weights

pytestmark = pytest.mark.usefixtures("unforked")

HEAD = "g (float[1, 1, t] x) => (float[1, 32, u] y) { c = Conv<pads = [1, 1]>(x, w)  s = Shape<start = 2>(c)"
RESIZE = "l = Cast<to = 7>(m)  size = Concat<axis = 0>(nc, l)  y = Resize(c, , , size) }"
CONSTANTS = {"w": weights(32, 1, 3), "k": np.float32(1.1), "nc": np.array([1, 32]), "two": np.array(2)}
LENGTHS = {
    "plain": "f = Cast<to = 1>(s)  m = Mul(f, k)",
    "constant shared with data": "f = Cast<to = 1>(s)  m = Mul(f, k)  d = Mul(x, k)  c2 = Add(c, d)",
    "in a branch": """n = Squeeze(s)  long = Greater(n, two)  m = If(long) <
        then_branch = a () => (float[1] p) { f = Cast<to = 1>(s)  p = Mul(f, k) },
        else_branch = b () => (float[1] q) { q = Cast<to = 1>(s) }>""",
    "carried by a loop": """f = Cast<to = 1>(s)  r = Loop(two, , f) <body = b (int64 i, bool go, float[1] p)
        => (bool on, float[1] q) { on = Identity(go)  q = Mul(p, k) }>
        one = Constant<value = int64[1] {1}>()  m = Reshape(r, one)""",
}


def halved(proto):
    copy = onnx.ModelProto.FromString(proto.SerializeToString())
    name_nodes(copy)
    result = Fp16().apply(copy, Lossy(), None)
    onnx.checker.check_model(result, full_check=True)
    return result


def halves(proto):
    found = (each for graph in all_graphs(proto) for each in graph.initializer)
    return [each.name.removesuffix("/half") for each in found if each.data_type == onnx.TensorProto.FLOAT16]


def run(source, x):
    content = source.SerializeToString() if isinstance(source, onnx.ModelProto) else str(source)
    return onnxruntime.InferenceSession(content).run(None, {"x": x})[0]


@pytest.mark.parametrize("name", LENGTHS)
def test_a_computed_length_is_exact_for_every_input(tmp_path, name):
    resize = RESIZE.replace("(c,", "(c2,") if "c2" in LENGTHS[name] else RESIZE
    source = model(f"{HEAD} {LENGTHS[name]} {resize}", **CONSTANTS)
    np.savez(tmp_path / "s.npz", x=floats(1, 1, 64))
    result = converted(tmp_path, source, samples=tmp_path / "s.npz", tolerance=TOLERANCE, optimize="fp16")
    assert "w" in halves(halved(source))
    for length in (100, 2049, 70_001):
        x = floats(1, 1, length)
        assert run(result.files.ort("linux-x86_64"), x).shape == run(source, x).shape


@pytest.mark.parametrize(
    ("opset", "resize", "constants"),
    [
        (10, "Resize(c, s)", {"s": np.float32([1, 1, 1.1])}),
        (13, "Resize(c, e, e, size)", {"e": np.float32([]), "size": np.array([1, 32, 110])}),
    ],
)
def test_scales_stay_in_float(opset, resize, constants):
    text = f"g (float[1, 1, t] x) => (float[1, 32, u] y) {{ c = Conv<pads = [1, 1]>(x, w)  y = {resize} }}"
    result = halved(model(text, opset, w=CONSTANTS["w"], **constants))
    assert (halves(result), run(result, floats(1, 1, 100)).shape) == (["w"], (1, 32, 110))


def test_dividing_by_a_length_beyond_float16_is_right():
    source = model(f"{HEAD} f = Cast<to = 1>(s)  y = Div(c, f) }}", w=CONSTANTS["w"] * 1000)
    x = floats(1, 1, 70_001)
    np.testing.assert_allclose(run(halved(source), x), run(source, x), atol=2e-4)


def test_weights_that_a_shape_or_a_choice_only_picks_from_are_halved():
    text = """g (float[n, 8] x) => (float[n, 8] y) {
        s = Shape<end = 1>(x)  n = Squeeze(s)  r = Range(zero, n, one)  p = Gather(places, r)  a = Add(x, p)
        scores = MatMul(a, w)  best = ArgMax<axis = 1, keepdims = 0>(scores)  y = Gather(table, best) }"""
    source = model(text, zero=0, one=1, places=weights(16, 8), w=weights(8, 8), table=weights(8, 8))
    assert halves(halved(source)) == ["places", "w", "table"]


def test_weights_that_predict_a_length_are_not():
    text = """g (float[1, 8] x) => (float[u] y) {
        d = MatMul(x, w)  e = Exp(d)  n = Squeeze(e)  l = Cast<to = 7>(n)  r = Range(zero, l, one)  y = Cast<to = 1>(r)
    }"""
    with pytest.raises(NoEffect, match="decide a shape"):
        halved(model(text, zero=0, one=1, w=weights(8, 1)))


def test_a_weight_that_both_branches_read_is_stored_once():
    text = """g (float[n, 8] x) => (float[n, 8] y) { n = Size(x)  many = Greater(n, eight)  y = If(many) <
        then_branch = a () => (float[n, 8] p) { h = MatMul(x, w)  p = Max(h, x) },
        else_branch = b () => (float[n, 8] q) { q = MatMul(x, w) }> }"""
    source = model(text, eight=8, w=weights(8, 8))
    result = halved(source)
    assert [each.name for each in result.graph.initializer] == ["eight", "w/half"]
    for x in (floats(1, 8), floats(3, 8)):
        np.testing.assert_allclose(run(result, x), run(source, x), atol=0.01)


def test_weights_after_a_fused_operator_are_halved():
    text = "g (float[n, 8] x) => (float[n, 8] y) { a = com.microsoft.BiasGelu(x, b)  r = Relu(a)  y = MatMul(r, w) }"
    source = model(text, imports=', "com.microsoft": 1', b=weights(8), w=weights(8, 8))
    result = halved(source)
    assert halves(result) == ["b", "w"]
    np.testing.assert_allclose(run(result, floats(2, 8)), run(source, floats(2, 8)), atol=0.01)
