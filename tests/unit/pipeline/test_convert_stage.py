"""Models that convert, and what is recorded about them."""

import numpy as np
import onnx
import pytest

from ortsmith.models.graph import onnx_file
from ortsmith.models.graph.sessions import onnxruntime
from ortsmith.pipeline.job import Job
from ortsmith.pipeline.stages import convert, publish
from ortsmith.plan.results import Results
from support.conversions import BOTH, Converted, converted, floats, model, plan_of, save
from support.networks import dense, lossy

pytestmark = pytest.mark.usefixtures("unforked")

RUNTIME = {"style": "Runtime"}


def conv_relu():
    text = "g (float[1,16,8,8] x) => (float[1,16,6,6] y) { c = Conv(x, w)\n y = Relu(c) }"
    return model(text, w=floats(16, 16, 3, 3))


def quantized(operator):
    text = f"""g (int8[1,1,4,4] x) => (int8[1,1,?,?] y) {{
        f = DequantizeLinear(x, s, z)\n r = {operator}\n y = QuantizeLinear(r, s, z) }}"""
    return model(text, s=np.float32(0.1), z=np.int8(0))


def assert_gives_expected(path, result):
    session = onnxruntime.InferenceSession(str(path))
    for case in range(result.record.cases):
        for actual, expected in zip(
            session.run(None, result.inputs(case)), result.expected(case).values(), strict=True
        ):
            np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)


def test_operators_come_from_the_ort_file_and_the_optimized_graph_stays_standard(tmp_path):
    result = converted(tmp_path, conv_relu(), BOTH)
    assert result.operators("x86").text == result.operators("arm").text == "com.microsoft;1;FusedConv\n"
    optimized = onnx.load(result.files.optimized / "m.onnx")
    assert [(node.domain, node.op_type) for node in optimized.graph.node] == [("", "Conv"), ("", "Relu")]
    assert_gives_expected(result.files.ort("arm"), result)
    assert [path.name for path in (tmp_path / "in").iterdir()] == ["m.onnx"]


def test_the_level_is_settable(tmp_path):
    assert converted(tmp_path, conv_relu(), convert={"level": "basic"}).names() == {"Conv", "Relu"}


@pytest.mark.parametrize("level", ["disable", "all"])
def test_an_operator_without_a_kernel_is_expanded(tmp_path, level):
    source = model("g (float[4] x) => (float[4] y) { y = HardSwish(x) }")
    assert converted(tmp_path, source, convert={"level": level}).names() == {"HardSigmoid", "Mul"}


def test_casts_around_a_missing_float16_kernel_are_listed(tmp_path):
    result = converted(tmp_path, model("g (float16[4] x) => (float16[4] y) { y = Sin(x) }"))
    assert 'Cast{"inputs": {"0": ["MLFloat16", "float"]}' in result.operators().text
    assert result.checks().precision == {"y": "float16"}


def test_subgraphs_and_local_functions_are_searched(tmp_path):
    text = """g (bool c, float[2] x, float[3,2] xs) => (float[2] y, float[2] last, float[2] looped) {
        y = If(c) <then_branch = t () => (float[2] a) { a = local.F(x) },
                   else_branch = e () => (float[2] b) { b = Cos(x) }>
        last = Scan(x, xs) <num_scan_inputs = 1, body = s (float[2] p, float[2] q) => (float[2] r) { r = Max(p, q) }>
        looped = Loop(n, , x) <body = l (int64 i, bool go, float[2] v) => (bool on, float[2] u) {
            on = Identity(go)\n u = Neg(v) }>
    }
    <domain: "local", opset_import: ["": 18]> F (i) => (o) { o = Exp(i) }"""
    result = converted(tmp_path, model(text, imports=', "local": 1', n=np.int64(3)))
    assert {"If", "Exp", "Cos", "Scan", "Max", "Loop", "Neg"} <= result.names()
    assert 'Exp{"inputs": {"0": ["float"]}}' in result.operators().text
    assert [bool(result.inputs(case)["c"]) for case in (0, 1)] == [True, False]


def test_runtime_style_needs_the_nodes_before_and_after_its_saved_optimizations(tmp_path):
    assert converted(tmp_path, conv_relu(), convert=RUNTIME).names() == {"Conv", "Relu", "FusedConv"}


def test_runtime_style_keeps_the_types_of_a_node_that_loses_its_quantization(tmp_path):
    result = converted(tmp_path, quantized("MaxPool <kernel_shape = [2, 2]> (f)"), ("linux-aarch64",), RUNTIME)
    assert "ai.onnx;12;MaxPool\n" in result.operators("arm").text


def test_each_family_gets_its_own_quantized_types(tmp_path):
    text = """g (float[1,4] x) => (float[1,4] y) {
        q = QuantizeLinear(x, s, z)\n f = DequantizeLinear(q, s, z)\n r = Sigmoid(f)
        p = QuantizeLinear(r, s, z)\n y = DequantizeLinear(p, s, z) }"""
    result = converted(tmp_path, model(text, s=np.float32(0.1), z=np.int8(0)), BOTH)
    assert 'QuantizeLinear{"outputs": {"0": ["int8_t"]}}' in result.operators("arm").text
    assert 'QuantizeLinear{"outputs": {"0": ["uint8_t"]}}' in result.operators("x86").text
    assert result.checks().precision == {"y": "quantized"}


def test_int4_leaves_only_its_operator_untyped(tmp_path):
    source = model("g (float[4] x) => (float[4] y) { d = DequantizeLinear(w, s)\n y = Pow(x, d) }", 21, 10, s=floats())
    source.graph.initializer.append(onnx.helper.make_tensor("w", onnx.TensorProto.INT4, [4], [1, 2, 0, 3]))
    lines = converted(tmp_path, source).operators().with_every_mode().text.splitlines()
    assert lines == ['ai.onnx;15;Pow{"inputs": {"0": ["float"], "1": ["float"]}}', "ai.onnx;21;DequantizeLinear"]


def test_one_hot_types_are_in_the_order_of_its_kernels_names(tmp_path):
    source = model("g (int64[3] x) => (float[3,5] y) { y = OneHot(x, d, v) }", d=np.int32(5), v=floats(2))
    assert '{"custom": [["int64_t", "float", "int32_t"]]}' in converted(tmp_path, source).operators().text


def test_float8_and_sparse_weights_are_noticed(tmp_path):
    text = "g (float[2] x) => (float[2] y) { e = Cast <to = 17> (x)\n f = Cast <to = 1> (e)\n y = Add(f, w) }"
    source = model(text, 19, 9)
    values, indices = onnx.numpy_helper.from_array(floats(1), "w"), onnx.numpy_helper.from_array(np.array([1]))
    source.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, indices, [2]))
    assert converted(tmp_path, source).record.type_support == ("float8", "sparse")


def test_ir3_weights_do_not_become_inputs(tmp_path):
    text = "g (float[2] x, float[2] a, float[2] b) => (float[2] y) { c = Add(a, b)\n y = Mul(x, c) }"
    result = converted(tmp_path, model(text, 8, 3, a=floats(2), b=floats(2)))
    for path in (result.files.ort("x86"), result.files.optimized / "m.onnx"):
        assert [each.name for each in onnxruntime.InferenceSession(str(path)).get_inputs()] == ["x"]
        assert_gives_expected(path, result)


def test_weights_that_a_caller_may_override_stay_so(tmp_path):
    result = converted(tmp_path, model("g (float[2] x, float[2] a) => (float[2] y) { y = Mul(x, a) }", a=floats(2)))
    session = onnxruntime.InferenceSession(str(result.files.ort("x86")))
    assert [each.name for each in session.get_overridable_initializers()] == ["a"]


@pytest.mark.parametrize("ir", [3, 8])
@pytest.mark.parametrize("branches", [False, True])
def test_external_data_is_carried_into_every_copy(tmp_path, ir, branches):
    text = """g (bool c, float[1,40] x, float[40,40] w, float[40] b) => (float[1,40] y) { h = Gemm(x, w, b)
        y = If(c) <then_branch = t () => (float[1,40] p) { p = MatMul(h, inner) },
                   else_branch = e () => (float[1,40] q) { q = Neg(h) }> }"""
    source = model(text, 11, ir, w=floats(40, 40), b=floats(40))
    source.graph.node[1].attribute[0].g.initializer.append(onnx.numpy_helper.from_array(floats(40, 40), "inner"))
    if not branches:
        source.graph.node[1].CopyFrom(onnx.helper.make_node("Neg", ["h"], ["y"]))
    path = save(source, tmp_path / "in" / "a.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    plan = plan_of(tmp_path, {"m": path})
    result = Converted(plan, "m")
    assert result.record.original_bytes == path.stat().st_size + (path.parent / "weights").stat().st_size
    (path.parent / "weights").unlink()
    publish.publish(Job(plan, "", 1, Results(plan).stamp("publish", "k")))
    assert_gives_expected(Results(plan).optimized("m"), result)
    assert_gives_expected(result.files.ort("x86"), result)


def test_a_large_models_weights_are_moved_out_of_its_working_copy(tmp_path, monkeypatch):
    monkeypatch.setattr(onnx_file, "LARGE_BYTES", 1000)
    result = converted(tmp_path, conv_relu())
    assert sorted(path.name for path in result.files.optimized.iterdir()) == ["m.onnx", "m.onnx.data"]
    for path in (tmp_path / "in" / "m.onnx", result.files.optimized / "m.onnx", result.files.ort("x86")):
        assert_gives_expected(path, result)
    assert {path.name for path in result.files.folder.glob("*/")} == {"cases", "checks", "optimized", "scenarios"}


@pytest.mark.parametrize("is_external", [False, True])
def test_a_large_models_weights_are_kept_only_in_its_ort_file(tmp_path, monkeypatch, is_external):
    monkeypatch.setattr(convert, "LARGEST_WHOLE_GRAPH", 1000)
    monkeypatch.setattr(onnx_file, "LARGE_BYTES", 1000 if is_external else 2**27)
    result = lossy(tmp_path, dense(256), "dynamic_int8")
    graphs = sorted(result.files.optimized.iterdir())
    assert [path.name for path in graphs] == ["m.onnx", "m@linux-x86_64.onnx"]
    assert sum(path.stat().st_size for path in graphs) < result.files.ort("linux-x86_64").stat().st_size / 10
    graph = onnx.load(graphs[0], load_external_data=False).graph
    assert "first" in [node.name for node in graph.node] and [256, 256] in [each.dims for each in graph.initializer]


def test_converting_twice_gives_the_same_operators_and_cases(tmp_path):
    first, second = (converted(tmp_path / name, conv_relu()) for name in "ab")
    assert first.record == second.record
    assert first.files.operators("x86").read_bytes() == second.files.operators("x86").read_bytes()
    assert first.files.expected(2).read_bytes() == second.files.expected(2).read_bytes()


@pytest.mark.forks
def test_only_outputs_that_depend_on_chance_are_marked(tmp_path):
    text = """g (bool c, float[2] x)
        => (float[2] sure, float[2] noisy, float[2] branch, float[2] called, float[2] kept) {
        sure = Neg(x)\n n = RandomNormalLike(x)\n noisy = Add(n, x)\n called = local.F(x)\n kept = Dropout(x, r, no)
        branch = If(c) <then_branch = t () => (float[2] a) { a = Abs(n) },
                        else_branch = e () => (float[2] b) { b = Abs(x) }>
    }
    <domain: "local", opset_import: ["": 18]> F (i) => (o) { o = RandomUniformLike(i) }"""
    source = model(text, imports=', "local": 1', r=np.float32(0.5), no=np.False_)
    assert converted(tmp_path, source).checks().random_outputs == ("noisy", "branch", "called")


def test_a_string_normalizer_with_its_own_locale_is_kept_as_it_is(tmp_path):
    text = 'g (string[2] x) => (string[2] y) { y = StringNormalizer <case_change_action = "UPPER", locale = "C"> (x) }'
    np.savez(tmp_path / "s.npz", x=np.array(["ab", "Cd"]))
    assert converted(tmp_path, model(text), samples=tmp_path / "s.npz").expected()["y"].tolist() == ["AB", "CD"]


def test_publishing_leaves_nothing_of_a_removed_model(tmp_path):
    both = plan_of(tmp_path, {"old": conv_relu(), "new": conv_relu()})
    results = Results(both)
    for name in both.models:
        Converted(both, name)
    publish.publish(Job(both, "", 1, results.stamp("publish", "1")))
    assert results.optimized("old").is_file()
    results.stamp("publish", "1").parent.mkdir(parents=True)
    results.stamp("publish", "1").touch()

    publish.publish(Job(plan_of(tmp_path, {"new": conv_relu()}), "", 1, results.stamp("publish", "2")))
    assert [path.name for path in results.optimized_graphs.iterdir()] == ["new.onnx"]
    assert [path.name for path in results.conversions.iterdir()] == ["new-k"]
    assert not results.stamp("publish", "1").exists()
