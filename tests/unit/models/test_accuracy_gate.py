import numpy as np
import pytest

from ortsmith.base.errors import OrtsmithError
from ortsmith.config.load import load_config
from ortsmith.config.tolerance import Tolerance
from ortsmith.models.cases.accuracy import Accuracy
from ortsmith.models.cases.compare import Comparison
from ortsmith.models.cases.limits import Limits
from ortsmith.pipeline.planning import make_plan
from support.conversions import converted, model, save
from support.networks import dense

SCORES = model("g (float[n, 3] x) => (float[n, 3] y) { y = Relu(x) }")


def plan_with(folder, monkeypatch, settings):
    monkeypatch.chdir(folder)
    save(dense(), folder / "m.onnx")
    (folder / "s.npz").touch()
    (folder / "c.yaml").write_text(f"models:\n  m:\n    path: m.onnx\n    {settings}\n")
    return make_plan(load_config([folder / "c.yaml"]))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("optimize: dynamic_int8\n    samples: s.npz", "needs real `samples` and a `tolerance`"),
        ("optimize: fp16\n    tolerance: {atol: 1}", "needs real `samples` and a `tolerance`"),
        ("variants: {small: {optimize: fp16}}", "variant `small`: `fp16` changes the outputs"),
        ("tolerance: {min_accuracy: 0.9}", "needs `samples` with a `labels` array"),
        ("optimize: dynamic-int8", "c.yaml:4: .*Did you mean `dynamic_int8`"),
        ("optimize: [simplify, {top_k: {kk: 1}}]", "Did you mean `k`"),
        ("optimize: {auto: {objective: speed}}", "expected 'latency' or 'size'"),
        ("optimize: true", "Known here: .*auto"),
        ("optimize: [simplify, auto]", "`auto` chooses the steps itself"),
        ("optimize: [auto, {keep_outputs: y}]", "put it before `auto`"),
        ("optimize: {simplify: true, opset: 17}", "give each step as an entry of a list"),
        ("optimize:\n      - fp16:", "write its name without a colon"),
        ("optimize: keep_outputs", "`keep_outputs` needs a value"),
        ("optimize: top_k", "`top_k` needs a value"),
    ],
)
def test_settings_that_cannot_work_are_refused(tmp_path, monkeypatch, settings, message):
    with pytest.raises(OrtsmithError, match=message):
        plan_with(tmp_path, monkeypatch, settings)


def test_a_variant_is_a_model_that_inherits_what_it_leaves_out(tmp_path, monkeypatch):
    variants = "variants: {int8: {optimize: dynamic_int8, tolerance: {atol: 1}}}"
    plan = plan_with(tmp_path, monkeypatch, f"samples: s.npz\n    {variants}")
    base, variant = (plan.models[slug].settings for slug in ("m", "m.int8"))
    assert (variant.path, variant.samples) == (base.path, base.samples)
    assert [step.name for step in variant.optimize] == ["dynamic_int8"] and not base.optimize
    assert type(plan).model_validate_json(plan.model_dump_json()) == plan


@pytest.mark.parametrize(("lowest", "problems"), [(0.75, 0), (0.8, 1)])
def test_accuracy_is_judged_on_the_labels(tmp_path, lowest, problems):
    np.savez(tmp_path / "s.npz", x=np.eye(3)[[0, 1, 2, 2]], labels=[0, 1, 2, 0])
    result = converted(tmp_path, SCORES, samples=tmp_path / "s.npz", tolerance={"min_accuracy": lowest})
    comparison = Comparison(lambda _: Limits.of(Tolerance(min_accuracy=lowest), "float32"))
    comparison.add_stored(result.files, 0, {"y": result.expected()["y"] * 5})
    assert comparison.accuracy == 0.75 and len(comparison.problems) == problems


def test_an_accuracy_limit_needs_labels(tmp_path):
    np.savez(tmp_path / "s.npz", x=np.eye(3))
    with pytest.raises(OrtsmithError, match="needs an array named `labels`"):
        converted(tmp_path, SCORES, samples=tmp_path / "s.npz", tolerance={"min_accuracy": 0.5})


@pytest.mark.parametrize(
    ("output", "share"), [([[0.9], [0.8]], 0.5), ([1, 0], 1), ([[0.1, 0.9], [0.6, 0.4]], 1), ([[0.1, 0.9]] * 3, None)]
)
def test_an_output_may_be_scores_a_probability_or_classes(output, share):
    accuracy = Accuracy()
    accuracy.add(np.array(output), np.array([1, 0]))
    assert accuracy.share == share and bool(accuracy.problem(0.5)) == (share is None)


def test_a_cosine_can_fail_for_an_output_of_one_number():
    comparison = Comparison(lambda _: Limits.of(Tolerance(min_cosine=0.99), "float32"))
    for case, (actual, expected) in enumerate([(0.9, 0.1), (0.1, 0.9)]):
        comparison.add(case, {"p": np.array([actual])}, {"p": np.array([expected])})
    assert "over all cases, its cosine similarity is 0.2195" in comparison.problems[0]
