"""What the rewrite for ortsmith's kernels does to a graph. tests/e2e/test_kernels.py runs the results."""

import re
from collections import Counter

import numpy as np
import onnxruntime
import pytest

from ortsmith.base.errors import OrtsmithError
from ortsmith.base.package import PACKAGE
from ortsmith.models.fused.program import Code
from ortsmith.models.ort.graph import opened
from ortsmith.plan.operators.required import OWN, OWN_OPERATORS
from support.conversions import BOTH, Converted, converted, floats, model, plan_of
from support.networks import dense, lossy

pytestmark = [pytest.mark.own_kernels, pytest.mark.usefixtures("unforked")]

MOBILE = """g (float[n, 16, 6, 6] x) => (float[n, 32, 6, 6] y) {
    c = Conv(x, w)  s = Mul(c, half)  t = Add(s, three)  u = Clip(t, zero, six)  v = Mul(s, u)  h = Div(v, six)
    d = Conv<group = 32, pads = [1, 1, 1, 1]>(h, each)  y = Add(d, h) }"""
NUMBERS = {name: np.float32(value) for name, value in {"half": 0.5, "three": 3, "zero": 0, "six": 6}.items()}


def mobile(scale=1):
    return model(MOBILE, w=floats(32, 16, 1, 1) * np.float32(scale), each=floats(32, 1, 3, 3), **NUMBERS)


def nodes_of(result, name="x86"):
    with opened(result.files.ort(name)) as file:
        graphs = [file.graph, *(graph for *_, graph in file.graph.branches())]
        return Counter(f"{node.domain}.{node.operator}" for graph in graphs for node in graph.nodes)


def test_a_block_becomes_its_convolutions_and_other_runtimes_refuse_it(tmp_path):
    result = converted(tmp_path, mobile(), BOTH)
    assert nodes_of(result) == {"ortsmith.Transpose": 2, "ortsmith.Conv": 1, "ortsmith.DepthwiseConv": 1}
    assert result.operators("arm").text == "ortsmith;1;Conv,DepthwiseConv,Transpose\n"
    checks = result.checks()
    assert checks.coverage.compared_nodes == checks.coverage.nodes == 4 and not checks.doubts
    with pytest.raises(Exception, match="ortsmith"):
        onnxruntime.InferenceSession(result.files.ort("x86"))


def test_new_weights_need_the_same_operators_and_equal_ones_give_equal_bytes(tmp_path):
    first, same, other = (converted(tmp_path / str(n), mobile(scale)) for n, scale in enumerate((1, 1, 0)))
    assert first.operators() == other.operators()
    assert first.files.ort("x86").read_bytes() == same.files.ort("x86").read_bytes()


@pytest.mark.parametrize(
    ("own", "config"),
    [
        ({"optimize": ["nchwc", "portable"]}, {}),
        ({"convert": {"level": "basic"}}, {}),
        ({}, {"build": {"engine": "upstream"}}),
        ({}, {"convert": {"style": "Runtime"}}),
        ({}, {"targets": ["wasm32"]}),
        ({}, {"onnxruntime": "1.20.1"}),
    ],
)
def test_what_cannot_have_our_kernels_stays_portable(tmp_path, own, config):
    plan = plan_of(tmp_path, {"m": {"path": mobile(), **own}}, **config)
    result, (planned,) = Converted(plan, "m"), plan.targets.values()
    session = onnxruntime.InferenceSession(result.files.ort(plan.models["m"].ort_name(planned.target)))
    assert np.allclose(session.run(None, result.inputs())[0], result.expected()["y"], atol=1e-4)


def test_a_weight_that_a_lookup_shares_is_stored_once(tmp_path):
    text = """g (int64[n] i) => (float[n, 512] y) { e = Gather(table, i)  h = MatMul(e, w)
        y = Gemm<transB = 1>(h, table) }"""
    result = converted(tmp_path, model(text, table=floats(512, 64), w=floats(64, 64)))
    assert nodes_of(result) == {".Gather": 1, "ortsmith.MatMul": 1, ".Gemm": 1}


def test_branches_share_an_outer_weight(tmp_path):
    text = """g (float[n, 128] x, bool c) => (float[n, 128] y) {
        y = If(c) <then_branch = t () => (float[n, 128] p) { a = MatMul(x, w)  p = Mul(a, six) },
                   else_branch = e () => (float[n, 128] q) { b = MatMul(x, w)  q = Tanh(b) }> }"""
    result = converted(tmp_path, model(text, w=floats(128, 128), six=np.float32(6)))
    assert nodes_of(result) == {".If": 1, "ortsmith.MatMul": 2}
    assert result.files.ort("x86").stat().st_size < 1.1 * 128 * 128 * 4


def test_int16_is_judged_as_coarse_and_only_x86_gets_it(tmp_path):
    result = lossy(tmp_path, dense(), "int16", targets=BOTH)
    x86, arm = BOTH
    assert "ortsmith.MatMulInt16" in nodes_of(result, x86) and "ortsmith.MatMulInt16" not in nodes_of(result, arm)
    assert [result.checks(name).precision["y"] for name in BOTH] == ["float16", "float32"]
    with pytest.raises(OrtsmithError, match="`int16`: it finds no product"):
        lossy(tmp_path, model("g (float[n, 4] x) => (float[n, 4] y) { y = Relu(x) }"), "int16")


def test_python_and_the_kernels_agree_on_names_and_numbers():
    header, adapter = ((PACKAGE / "runtime/kernels" / name).read_text() for name in ("kernels.h", "operators.cc"))
    codes = re.findall(r"k(\w+)", re.search(r"enum Code \{(.*?)\}", header, re.DOTALL)[1])
    assert [code.upper() for code in codes] == [*Code.__members__, "CODES"]
    registered = re.findall(r"^ORTSMITH_(OPERATOR|PRODUCT)\((\w+)\)", adapter, re.MULTILINE)
    names = {name + end for macro, name in registered for end in ("", "Int16" * (macro == "PRODUCT"))}
    assert names == set(OWN_OPERATORS) and f'SetDomain("{OWN}")' in adapter
