"""No weight is stored twice or inflated."""

import numpy as np
import onnx
import pytest
from skl2onnx import to_onnx
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier, RandomForestRegressor

from ortsmith.plan.choices import Transformed
from support.conversions import Converted, converted, model, plan_of
from support.judging import verdict_of
from support.networks import TOLERANCE, dense, lossy, weights

pytestmark = pytest.mark.usefixtures("unforked")

HOST = "linux-x86_64"
TABLE = weights(1000, 64)
HEAD = "g (int64[1, s] ids) => (float[1, s, 1000] y) { e = Gather(table, ids)  a = Tanh(e) "
BRANCH = "{0} () => (float[1, s, 1000] {0}y) {{ {0}t = Transpose(table)  {0}a = {1}(e)  {0}y = MatMul({0}a, {0}t) }}"
GROWING = {
    "tile": model(
        "g (float[64] x) => (float[999, 64] y) { t = Tile(v, r)  y = Add(x, t) }", v=weights(1, 64), r=[999, 1]
    ),
    "filled": model(
        "g (float[200, 200] x) => (float[200, 200] y) { s = Shape(x)"
        "  c = ConstantOfShape<value = float[1] {2}>(s)  t = Trilu(c)  y = Add(x, t) }"
    ),
    "half": model(
        "g (float[n, 64] x) => (float[n, 1000] y) { w = Cast<to = 1>(h)  y = MatMul(x, w) }", h=TABLE.T.astype("f2")
    ),
    "tied": model(HEAD + "t = Transpose(table)  y = MatMul(a, t) }", table=TABLE),
    "tied in branches": model(
        f"""g (int64[1, s] ids, bool c) => (float[1, s, 1000] y) {{ i = Abs(ids)  e = Gather(table, i)
        y = If(c) <then_branch = {BRANCH.format("p", "Tanh")}, else_branch = {BRANCH.format("q", "Neg")}> }}""",
        table=TABLE,
    ),
}


@pytest.mark.parametrize("name", GROWING)
def test_folding_adds_little(tmp_path, name):
    result = converted(tmp_path, GROWING[name])
    for path in (result.files.ort("x86"), result.files.optimized / "m.onnx"):
        assert path.stat().st_size < result.record.original_bytes + 8000
    assert onnx.load(path).graph.input == GROWING[name].graph.input
    verdict = verdict_of(result)
    assert (verdict.status, verdict.left_out) == ("passed", {})


def test_the_user_may_ask_for_every_fold(tmp_path):
    plan = plan_of(tmp_path, {"m": {"path": GROWING["half"], "convert": {"allow_growth": True}}})
    assert "Cast" not in Converted(plan, "m").names()


@pytest.mark.parametrize(
    "steps", ["weights_int8", "dynamic_int8", "static_int8", "weights_int4", ["balance", "dynamic_int8"]], ids=str
)
def test_a_quantized_table_is_shared_though_the_export_holds_two(tmp_path, steps):
    np.save(tmp_path / "ids.npy", np.arange(0, 999, 9)[None])
    source = model(HEAD + "y = MatMul(a, head) }", table=TABLE, head=TABLE.T)
    result = converted(tmp_path, source, samples=tmp_path / "ids.npy", tolerance=TOLERANCE, optimize=steps)
    assert result.files.ort(HOST).stat().st_size < 1.4 * TABLE.size
    assert verdict_of(result, name=HOST, tolerance=TOLERANCE).status == "passed"


UNUSUAL = {
    "gru": lambda opset: model(
        "g (float[t, 1, 128] x) => (float[t, 1, 1, 128] y) { y = GRU<hidden_size = 128>(x, W, R) }",
        opset,
        W=weights(1, 384, 128),
        R=weights(1, 384, 128, seed=1),
    ),
    "deconvolution": lambda opset: model(
        "g (float[1, 64, 4, 4] x) => (float[1, 64, 7, 7] y) { y = ConvTranspose(x, w) }", opset, w=weights(64, 64, 4, 4)
    ),
}


@pytest.mark.parametrize(
    ("name", "step", "opset"),
    [("gru", "weights_int8", 17), ("gru", "dynamic_int8", 11), ("deconvolution", "static_int8", 17)],
)
def test_recurrent_and_transposed_weights_take_a_quarter(tmp_path, name, step, opset):
    result = lossy(tmp_path, UNUSUAL[name](opset), step)
    assert result.files.ort(HOST).stat().st_size < 0.28 * result.record.original_bytes
    assert Transformed.at(result.files.transforms).float_share == {HOST: 0}
    assert verdict_of(result, name=HOST, tolerance=TOLERANCE).status == "passed"


def test_the_share_left_in_float_is_recorded(tmp_path):
    result = lossy(tmp_path, dense(), {"weights_int8": {"keep_float": "first"}})
    assert Transformed.at(result.files.transforms).float_share == {HOST: 0.5}


def trained(kind, classes, trees):
    x, y = weights(600, 8), np.random.default_rng(0).integers(classes, size=600)
    forest = kind(n_estimators=trees, random_state=0).fit(x, y)
    options = {} if kind is RandomForestRegressor else {"zipmap": False}
    return forest, to_onnx(forest, x[:1], options=options, target_opset={"": 18, "ai.onnx.ml": 3})


@pytest.mark.own_kernels
@pytest.mark.parametrize(
    ("kind", "classes", "trees"),
    [
        (RandomForestClassifier, 2, 4),
        (RandomForestClassifier, 5, 2),
        (RandomForestRegressor, 99, 2),
        (GradientBoostingClassifier, 2, 40),
        (GradientBoostingClassifier, 3, 14),
    ],
)
def test_a_forest_takes_under_half_for_our_kernel(tmp_path, kind, classes, trees):
    result = converted(tmp_path, trained(kind, classes, trees)[1])
    assert "Forest" in result.names()
    assert result.files.ort("x86").stat().st_size < 0.5 * result.record.original_bytes


@pytest.mark.parametrize(
    ("kind", "classes", "most"),
    [
        (RandomForestClassifier, 2, 1.35),
        (RandomForestClassifier, 5, 1),
        (RandomForestRegressor, 99, 1.7),
        (GradientBoostingClassifier, 3, 2.05),
    ],
)
def test_a_portable_forest_is_smaller_and_still_scikit_learns(tmp_path, kind, classes, most):
    forest, source = trained(kind, classes, trees=8)
    np.save(tmp_path / "x.npy", rows := weights(300, 8, seed=1))
    result = converted(tmp_path, source, samples=tmp_path / "x.npy")
    assert result.files.ort("x86").stat().st_size < most * result.record.original_bytes
    assert next(iter(result.expected().values())).ravel() == pytest.approx(forest.predict(rows), rel=1e-5)
    verdict = verdict_of(result)
    assert (verdict.status, verdict.left_out) == ("passed", {})
