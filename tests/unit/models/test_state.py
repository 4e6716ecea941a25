"""Models whose outputs feed their next step."""

from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

from ortsmith.base.errors import OrtsmithError
from ortsmith.config.tolerance import Tolerance
from ortsmith.evaluation.verify.steps import add_steps
from ortsmith.models.cases.compare import Comparison
from ortsmith.models.cases.limits import Limits
from ortsmith.models.cases.stepper import fed_back
from ortsmith.models.cases.values import read_values
from ortsmith.plan.state import Feedback, Stepping
from support.conversions import converted
from support.judging import verdict_of
from support.stateful import accumulator, decoder

pytestmark = pytest.mark.usefixtures("unforked")

CACHE = "past_key_values.0.key"
FEED = {"feed": {"next": "h"}}


def test_a_decoder_with_optimums_names_needs_no_setting(tmp_path):
    result = converted(tmp_path, decoder())
    assert Stepping.of(result.files) == Stepping(
        pairs=(Feedback(output="present.0.key", input=CACHE, grows=2),),
        tokens="input_ids",
        logits="logits",
        mask="attention_mask",
        positions=("position_ids",),
    )
    first, last = result.inputs(0), result.inputs(1)
    assert (first[CACHE].shape, first["attention_mask"].shape) == ((1, 1, 0, 16), (1, 32))
    assert (last[CACHE].shape, last["attention_mask"].shape) == ((1, 1, 46, 16), (1, 47))
    assert last["position_ids"].tolist() == [[46]]
    second = read_values(result.files.rollouts / "0" / "1.inputs")
    assert second["input_ids"].item() == result.expected(0)["logits"][0, -1].argmax()
    assert verdict_of(result).status == "passed"


def test_a_sample_needs_only_its_tokens_and_a_run_ends_with_the_context(tmp_path):
    np.save(tmp_path / "prompt.npy", np.arange(60).reshape(1, 60) % 50)
    result = converted(tmp_path, decoder(), samples=tmp_path / "prompt.npy")
    assert result.inputs(1)["position_ids"].tolist() == [[63]]


def test_an_extra_axis_lists_the_steps(tmp_path):
    np.savez(tmp_path / "stream.npz", x=np.arange(5.0).repeat(4).reshape(5, 1, 4))
    result = converted(tmp_path, accumulator(), samples=tmp_path / "stream.npz", state=FEED)
    assert result.inputs(0)["h"].tolist() == [[0] * 4]
    assert result.expected(1)["next"].tolist() == [[10] * 4]


def test_an_error_that_no_single_step_shows_adds_up(tmp_path):
    np.savez(tmp_path / "frame.npz", x=np.ones((1, 4)))
    result = converted(tmp_path, accumulator(), samples=tmp_path / "frame.npz", state=FEED)

    def answer(inputs):
        state = inputs["h"] + inputs["x"] + np.float32(0.01)
        return {"y": -state, "next": state}

    @contextmanager
    def run(scenario):
        yield SimpleNamespace(outputs=lambda case: answer(read_values(scenario.cases[case])))

    comparison = Comparison(lambda _: Limits.of(Tolerance(atol=0.045), "float32"))
    for case in range(result.record.cases):
        comparison.add_stored(result.files, case, answer(result.inputs(case)))
    assert not comparison.problems
    add_steps(run, tmp_path, result.files, comparison)
    assert comparison.problems[0].startswith("output `y`, step 5 of run 0")


def test_an_encoders_cache_comes_from_the_first_step_only():
    stepping = Stepping(pairs=(Feedback(output="out", input="in", once=True),), cache_flag="flag")
    assert list(fed_back(stepping, {"flag": np.array([False])}, {"out": np.ones(2)})) == ["in"]
    assert not fed_back(stepping, {"flag": np.array([True])}, {"out": np.ones(2)})


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"feed": {"h": "next"}}, "no such output. Write the output first"),
        ({"feed": {"next": "hh"}}, "`state.feed` names `hh`"),
        ({"feed": {"next": "h", "y": "h"}}, "from both `next` and `y`"),
        ({"steps": 4}, "`state` needs `feed`"),
        (FEED | {"tokens": "x"}, "both `tokens` and `logits`"),
    ],
)
def test_a_wrong_setting_is_refused(tmp_path, state, message):
    with pytest.raises(OrtsmithError, match=message):
        converted(tmp_path, accumulator(), state=state)
