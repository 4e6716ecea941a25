"""Faults that try to hide, and models that give nothing to judge by."""

import re

import numpy as np
import pytest

from ortsmith.models.cases.values import read_values
from ortsmith.models.proof import nodes
from support.conversions import converted, floats, model
from support.judging import verdict_of

pytestmark = pytest.mark.usefixtures("unforked")

HEAD = "g (float[n,99] x) => (float[n,99] y)"
WEIGHTS = {"k": np.full(99, -1, np.float32), "ten": np.float32(10), "far": np.float32(5000), "one": np.float32(1)}
WEIGHTS |= {"q": np.arange(4, dtype=np.int8), "s": np.float32(0.5), "u": np.uint8(128), "long": np.int64(300)}


def branches(condition, taken="a = Mul(x, k)"):
    return f"""y = If({condition}) <then_branch = t () => (float[n,99] a) {{ {taken} }},
                                    else_branch = e () => (float[n,99] b) {{ b = Abs(x) }}>"""


HIDDEN = {
    "plain": HEAD + "{ y = Mul(x, k) }",
    "quantized elsewhere": """g (float[n,99] x, float[4] z) => (float[n,99] y, float[4] v) {
        y = Mul(x, k) r = QuantizeLinear(z, s, u) v = DequantizeLinear(r, s, u) }""",
    "quantized after": HEAD + "{ a = Mul(x, k) r = QuantizeLinear(a, ten, u) y = DequantizeLinear(r, ten, u) }",
    "all zero": HEAD + "{ a = Mul(x, k) c = Tanh(a) b = Sub(c, ten) y = Relu(b) }",
    "all NaN": HEAD + "{ a = Mul(x, k) c = Tanh(a) b = Sub(c, ten) y = Sqrt(b) }",
    "drowned": HEAD + "{ a = Mul(x, k) c = Tanh(a) y = Add(c, far) }",
    "mask in a name": """g (float[n,99] mask) => (float[n,99] y) {
        a = Sub(mask, one) b = Mul(a, mask) c = Mul(b, k) y = Add(c, mask) }""",
    "dither": HEAD + "{ r = RandomNormalLike <scale = 0.000001> (x) a = Add(x, r) y = Mul(a, k) }",
    "two flags": f"""g (float[n,99] x, bool f, bool h) => (float[n,99] y) {{
        no = Not(h) both = And(f, no) {branches("both")} }}""",
    "threshold": HEAD + f"{{ m = ReduceMax <keepdims = 0> (x) c = Greater(m, far) {branches('c')} }}",
    "long input": HEAD + f"{{ m = Shape <end = 1> (x) c = Greater(m, long) {branches('c')} }}",
    "mode": f"g (float[n,99] x, int64 mode) => (float[n,99] y) {{ c = Equal(mode, long) {branches('c')} }}",
}


def with_weights(text, **options):
    return model(text, **{name: value for name, value in WEIGHTS.items() if re.search(rf"\b{name}\b", text)}, **options)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.forks] * ("Random" in text)) for name, text in HIDDEN.items()]
)
def test_a_weight_that_is_2_percent_off_is_found_and_its_node_named(tmp_path, name):
    result = converted(tmp_path, with_weights(HIDDEN[name]))
    assert verdict_of(result).status == ("inconclusive" if name.startswith("all") else "passed")
    faulty = verdict_of(result, "k", tolerance={"min_cosine": 0.5})
    assert faulty.status == "failed" and not faulty.tolerance_helps
    assert f"first node that differs is the {'If' if 'If' in HIDDEN[name] else 'Mul'} node" in faulty.problems[0]


def test_samples_do_not_hide_a_fault_that_other_signs_show(tmp_path, monkeypatch):
    monkeypatch.setattr(nodes, "BUDGET_BYTES", 0)
    np.savez(tmp_path / "s.npz", x=np.abs(floats(1, 99)))
    result = converted(tmp_path, with_weights(HEAD + "{ y = PRelu(x, k) }"), samples=tmp_path / "s.npz")
    assert len(result.checks().node_cases) == 1
    assert verdict_of(result, "k").problems[0].startswith("output `y`, with large values: ")


def test_a_case_too_large_for_a_phone_is_cut_in_fewer_places(tmp_path, monkeypatch):
    monkeypatch.setattr(nodes, "CASE_BYTES", 1000)
    text = HEAD + "{ a = Mul(x, k) t = Tile(a, r) c = Sin(t) m = ReduceMax(c) y = Add(x, m) }"
    result = converted(tmp_path, with_weights(text, r=np.array([1, 9])))
    assert set(result.checks().cuts) == {"a", "m", "y"}
    assert verdict_of(result).status == "passed"
    assert "the Mul node that gives `a`" in verdict_of(result, "k").problems[0]


def test_each_dynamic_dimension_takes_several_sizes(tmp_path):
    result = converted(
        tmp_path, model("g (float[a,b,c] x) => (float[a,b,c] y) { y = Neg(x) }"), shapes={"x": [1, 8, 8]}
    )
    folder = result.files.checks("x86")
    shapes = {read_values(folder.inputs(number))["x"].shape for number in range(len(result.checks().variations))}
    assert shapes >= {(3, 8, 8), (6, 8, 8), (1, 5, 8), (1, 16, 8), (1, 8, 5), (1, 8, 16)}


def test_an_output_that_magnifies_the_rounding_of_faint_inputs_is_judged_only_node_by_node(tmp_path):
    np.savez(tmp_path / "s.npz", x=floats(1, 99) / 5)
    text = """g (float[n,99] x) => (float[n,99] biased, float[n,99] y) {
        biased = Add(x, one)  y = LayerNormalization <epsilon = 0.0> (biased, k) }"""
    result = converted(tmp_path, with_weights(text), samples=tmp_path / "s.npz")
    checks, folder = result.checks(), result.files.checks("x86")
    compared = {label: set(read_values(folder.expected(number))) for number, label in enumerate(checks.variations)}
    assert (compared["other values"], compared["small values"]) == ({"biased", "y"}, {"biased"})
    assert "small values" in [case.label for case in checks.node_cases]


def test_limits_follow_the_arithmetic_of_each_output(tmp_path):
    text = """g (float[4] x) => (float[4] named, float[4] stored, float[4] rounded, float[4] half, int64[1] size) {
        named = local.Quantile(x)  w = DequantizeLinear(q, s)  stored = Mul(x, w)
        r = QuantizeLinear(x, s, u)  rounded = DequantizeLinear(r, s, u)  size = Shape(rounded)
        h = Cast <to = 10> (x)  t = Transpose(h)  half = Cast <to = 1> (t) }
    <domain: "local", opset_import: ["": 18]> Quantile (a) => (b) { b = Neg(a) }"""
    result = converted(tmp_path, with_weights(text, imports=', "local": 1'), convert={"level": "disable"})
    coarse = {name: each for name, each in result.checks().precision.items() if each != "float32"}
    assert coarse == {"rounded": "quantized", "half": "float16"}


@pytest.mark.parametrize(
    ("body", "doubt"),
    [
        ("d = Sub(x, x) y = Abs(d)", "output `y` is the same in every case. Give `samples`"),
        ("d = Sub(x, x) y = Log(d)", "output `y` is empty or not finite in every case. Give `samples`"),
        (
            f"t = Tanh(x) m = ReduceMax <keepdims = 0> (t) c = Greater(m, ten) {branches('c')}",
            "no case reaches the `then_branch` of the If node that gives `y`. Give `samples`",
        ),
        pytest.param(
            f"m = ReduceMax <keepdims = 0> (x) c = Greater(m, one) {branches('c', 'a = RandomNormalLike(x)')}",
            "has noise from a subgraph",
            marks=pytest.mark.forks,
        ),
    ],
)
def test_what_no_case_shows_is_inconclusive(tmp_path, body, doubt):
    verdict = verdict_of(converted(tmp_path, with_weights(f"{HEAD} {{ {body} }}")))
    assert verdict.status == "inconclusive" and doubt in verdict.doubts[0]


def test_one_sample_of_a_sequence_is_enough(tmp_path):
    np.savez(tmp_path / "s.npz", xs=floats(3, 2))
    source = model("g (seq(float[2]) xs) => (float[?] y) { y = ConcatFromSequence <axis = 0> (xs) }")
    assert verdict_of(converted(tmp_path, source, samples=tmp_path / "s.npz")).status == "passed"


def test_a_late_sample_settles_a_branch(tmp_path):
    (tmp_path / "s").mkdir()
    for number in range(20):
        np.savez(tmp_path / f"s/{number}.npz", x=floats(1, 99), key=np.float32(number + 100))
    text = f"""g (float[n,99] x, float key) => (float[n,99] y) {{
        d = Sub(key, late) a2 = Abs(d) r = Sqrt(a2) b2 = Cast <to = 9> (r)
        c = Not(b2) {branches("c")} }}"""
    result = converted(tmp_path, with_weights(text, late=np.float32(117)), samples=tmp_path / "s")
    assert verdict_of(result).status == "passed"
    assert (result.checks().coverage.branches, result.checks().coverage.reached_branches) == (2, 2)


@pytest.mark.forks
def test_a_length_that_noise_decides_passes(tmp_path):
    text = "g (float[999] x) => (int64[1,n] y) { r = RandomNormalLike(x) b = Greater(r, x) y = NonZero(b) }"
    verdict = verdict_of(converted(tmp_path, model(text)))
    assert (verdict.status, verdict.coverage.compared_nodes, verdict.caveats) == ("passed", 3, [])


@pytest.mark.parametrize(("tolerance", "status"), [({"atol": 0}, "failed"), ({"min_cosine": 0.99}, "passed")])
@pytest.mark.forks
def test_noise_does_not_excuse_a_lossy_step(tmp_path, tolerance, status):
    np.savez(tmp_path / "s.npz", x=floats(1, 256))
    text = """g (float[1,256] x) => (float[1,256] y) {
        h = MatMul(x, w) r = RandomNormalLike <scale = 9.0> (h) y = Add(h, r) }"""
    settings = {"samples": tmp_path / "s.npz", "optimize": "dynamic_int8", "tolerance": tolerance}
    result = converted(tmp_path, model(text, w=floats(256, 256)), **settings)
    verdict = verdict_of(result, name="linux-x86_64", tolerance=tolerance, is_lossy=True)
    assert (verdict.status, verdict.tolerance_helps) == (status, status == "failed")


def test_a_lossy_step_fails_where_its_tolerance_has_nothing_to_judge(tmp_path):
    np.savez(tmp_path / "s.npz", x=floats(1, 256))
    text = "g (float[1,256] x) => (float[1,256] y) { h = MatMul(x, w) b = Sub(h, far) y = Sqrt(b) }"
    settings = {"samples": tmp_path / "s.npz", "optimize": "dynamic_int8", "tolerance": {"atol": 1}}
    result = converted(tmp_path, with_weights(text, w=floats(256, 256)), **settings)
    verdict = verdict_of(result, name="linux-x86_64", tolerance={"atol": 1}, is_lossy=True)
    assert "its tolerance was not checked" in verdict.problems[0] and not verdict.tolerance_helps


def test_an_output_that_only_shapes_decide_need_not_move(tmp_path):
    result = converted(tmp_path, model("g (float[3,3] x) => (float[3,3] y) { y = EyeLike(x) }"))
    assert verdict_of(result).status == "passed"
