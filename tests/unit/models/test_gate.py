"""Tolerances that fit a task: by output, on rankings and distributions, on boxes, and by the user's function."""

import numpy as np
import pytest

from ortsmith.base.errors import OrtsmithError
from ortsmith.config.tolerance import Tolerance
from ortsmith.models.cases.gate import Gate
from ortsmith.models.cases.scores import kl_divergences, score_outputs
from ortsmith.models.origin.discover import input_digests
from ortsmith.plan.conversion import ConversionFolder, OutputRoles
from support.conversions import converted, model, plan_of
from support.judging import verdict_of
from support.networks import convolutional, dense, save_samples, weights

pytestmark = pytest.mark.usefixtures("unforked")

# Like a language model's: a large common offset, which is all that a cosine sees.
LOGITS = np.array([[-100, -101, -105, -110]], np.float32)
SWAPPED = LOGITS[:, [1, 0, 2, 3]]
BOXES = np.array([[20 * n, 0, 20 * n + 10, 10, 0.9, 1] for n in range(16)], np.float32)
COLUMNS = {"output": "boxes", "scores": 4, "classes": 5}


@pytest.fixture
def compared(tmp_path):
    cases = ConversionFolder(tmp_path)
    OutputRoles(scores=("logits",), state=("present.0",)).write(cases.roles)

    def compare(actual, expected, implies_top1=False, **tolerance):
        comparison = Gate(Tolerance(**tolerance), {}, cases, implies_top1).comparison()
        comparison.add(0, actual, expected)
        return comparison

    return compare


def test_scores_show_their_top1_and_auto_holds_them_to_it(compared):
    pair = {"logits": SWAPPED}, {"logits": LOGITS}
    plain = compared(*pair, min_cosine=0.999)
    assert not plain.problems
    assert (plain.checks[0].top1, plain.checks[0].kl_divergence) == (0, pytest.approx(0.46, abs=0.01))
    assert "top-1 indices differ" in compared(*pair, implies_top1=True, min_cosine=0.999).problems[0]
    assert not compared(*pair, implies_top1=True, min_cosine=0.999, min_top1_agreement=0).problems


@pytest.mark.parametrize(
    ("tolerance", "problem"),
    [
        ({"max_kl_divergence": 0.5}, None),
        ({"max_kl_divergence": 0.4}, "KL divergence is 0.46"),
        ({"min_top_k_agreement": 1, "top_k": 2}, None),
        ({"min_top_k_agreement": 1, "top_k": 1}, "0.0% of each row's top 1"),
        ({"atol": 0, "outputs": {"log*": {"atol": 1}}}, None),
        ({"outputs": {"*": "any", "logits": {"atol": 0.5}}}, "2 of 4 elements are off"),
        ({"outputs": {"other": {"atol": 1}}}, "2 of 4 elements are off"),
    ],
)
def test_limits_on_logits(compared, tolerance, problem):
    problems = compared({"logits": SWAPPED}, {"logits": LOGITS}, **tolerance).problems
    assert problem in problems[0] if problem else not problems


def test_probabilities_and_masked_logits_have_the_same_divergence():
    ours, theirs = np.array([[0.25, 0.75, 0]]), np.array([[0.5, 0.5, 0]])
    with np.errstate(divide="ignore"):
        for pair in ((ours, theirs), (np.log(ours), np.log(theirs))):
            assert kl_divergences(*pair) == pytest.approx(0.5 * np.log(2) + 0.5 * np.log(2 / 3))


def test_a_cache_has_no_top1(compared):
    pair = {"logits": LOGITS, "present.0": SWAPPED}, {"logits": LOGITS, "present.0": LOGITS}
    assert not compared(*pair, min_top1_agreement=1).problems
    assert "`present.0`" in compared(*pair, min_top1_agreement=1, atol=0.1).problems[0]


def test_scores_are_known_by_name_or_by_their_last_layer():
    assert (score_outputs(dense()), score_outputs(convolutional())) == (["y"], [])
    both = model(
        "g (float[1,4] x) => (float[1,4] embedding, float[1,4] logits) { embedding = MatMul(x, w) logits = Neg(x) }"
    )
    assert score_outputs(both) == ["logits"]


@pytest.mark.parametrize(
    ("boxes", "matched"),
    [
        (np.vstack([BOXES[::-1], [0, 50, 10, 60, 0.9, 1]]), 32 / 33),
        (np.vstack([BOXES, [0, 50, 10, 60, 0.1, 1], np.zeros(6)]), 1),
        (np.vstack([BOXES, BOXES]), 32 / 48),
        (BOXES * [1, 1, 1, 1, 0.2, 1], 1),
        (BOXES * [1, 1, 1, 1, 1, 2], 0),
        (BOXES * [1, 1, 1, 0.4, 1, 1], 0),
        (BOXES[:0], 0),
    ],
)
def test_boxes_match_whatever_their_number_and_order(compared, boxes, matched):
    comparison = compared({"boxes": boxes.astype(np.float32)}, {"boxes": BOXES}, boxes=COLUMNS)
    assert comparison.measures == {"matched boxes": pytest.approx(matched)}
    assert bool(comparison.problems) == (matched < 0.9)
    assert not comparison.checks[0].not_compared


def test_boxes_by_center_with_classes_apart_and_no_box_at_all(compared):
    settings = {"output": "boxes", "format": "center", "classes": "kinds", "min_iou": 0.8}
    theirs = {"boxes": np.array([[[100.0, 100, 10, 10]]]), "kinds": np.array([[3]])}
    assert not compared(theirs | {"boxes": np.array([[[101.0, 100, 10, 10]]])}, theirs, boxes=settings).problems
    assert compared(theirs | {"boxes": np.array([[[102.0, 100, 10, 10]]])}, theirs, boxes=settings).problems
    assert "no box in any case" in compared({"boxes": BOXES[:0]}, {"boxes": BOXES[:0]}, boxes=COLUMNS).problems[0]


def test_a_metric_of_the_users_judges_and_is_part_of_the_key(tmp_path):
    (file := tmp_path / "own.py").write_text(
        "def gap(ours, theirs):\n    return 1 + abs(ours['y'] - theirs['y']).max()"
    )
    metric = {"function": f"{file}:gap", "max": 1.1}
    result = converted(tmp_path, dense(8), tolerance={"metric": metric})
    verdict = verdict_of(result, tolerance={"metric": metric})
    assert (verdict.status, verdict.measures, verdict.top1) == ("passed", {"gap": pytest.approx(1, abs=1e-4)}, 1)
    assert verdict_of(result, tolerance={"metric": metric | {"max": 0.5}}).problems == (
        "`gap` is 1, and must be at most 0.5",
    )
    before = plan_of(tmp_path, {"m": {"path": dense(8), "tolerance": {"metric": metric}}}).models["m"]
    file.write_text("def gap(ours, theirs):\n    return ours['z']")
    assert input_digests(before.settings, "m") != before.ingredients
    with pytest.raises(OrtsmithError, match=r"models.m.tolerance.metric: .*gap fails at line 2: KeyError"):
        converted(tmp_path, dense(8), tolerance={"metric": metric})
    assert not (tmp_path / "__pycache__").exists()


@pytest.mark.parametrize(
    ("tolerance", "message"),
    [
        ({"outputs": {"logits*": "any"}}, "names `logits\\*`, but the model has no such output. It has y"),
        ({"boxes": {"output": "y", "classes": 9}}, "must have a row for each box"),
    ],
)
def test_a_tolerance_that_does_not_fit_is_refused_at_conversion(tmp_path, tolerance, message):
    with pytest.raises(OrtsmithError, match=message):
        converted(tmp_path, dense(8), tolerance=tolerance)


def test_a_quantized_detector_passes_though_it_keeps_other_boxes(tmp_path):
    source = model(
        """g (float[1, 64] x) => (float[n, 4] boxes) {
            logits = MatMul(x, w)  row = Unsqueeze(logits, zero)  all = Unsqueeze(anchors, zero)
            picks = NonMaxSuppression(all, row, most, half, half)  kept = Gather<axis = 1>(picks, two)
            boxes = Gather(anchors, kept) }""",
        w=weights(200, 64).T,
        anchors=np.array([[20 * n, 0, 20 * n + 10, 10] for n in range(200)], np.float32),
        zero=[0],
        two=2,
        most=[200],
        half=np.float32([0.5]),
    )
    tolerance = {"boxes": {"output": "boxes"}}
    samples = save_samples(tmp_path / "samples", source)
    result = converted(tmp_path, source, samples=samples, tolerance=tolerance, optimize="dynamic_int8")
    assert verdict_of(result, name="linux-x86_64", tolerance={"min_cosine": 0}).status == "failed"
    verdict = verdict_of(result, name="linux-x86_64", tolerance=tolerance, is_lossy=True)
    assert verdict.status == "passed"
    assert 0.9 < verdict.measures["matched boxes"] < 1
