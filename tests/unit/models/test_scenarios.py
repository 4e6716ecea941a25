"""The inputs that a model is timed on."""

import numpy as np
import pytest

from ortsmith.base.errors import OrtsmithError
from ortsmith.models.cases.values import describe, read_values
from ortsmith.plan.choices import choice_key
from ortsmith.plan.scenarios import Scenarios, describe_inputs
from support.conversions import converted, model, plan_of
from support.stateful import decoder

pytestmark = pytest.mark.usefixtures("unforked")

CACHE = "past_key_values.0.key"


def scaling():
    return model("g (float[n, k] x, float[n, k] y, float[1] s) => (float[n, k] z) { m = Mul(x, s)  z = Add(m, y) }")


def scenarios_of(folder, source, **settings):
    conversion = converted(folder, source, **settings).files
    scenarios = Scenarios.of(conversion)
    for each in scenarios:
        assert each.inputs == {name: describe(x) for name, x in read_values(each.files(conversion)[0]).items()}
    return scenarios


def test_sizes_are_guessed_unless_something_gives_them(tmp_path):
    np.savez(tmp_path / "real.npz", x=np.ones((3, 5)), y=np.ones((3, 5)), s=np.ones(1))
    named = {"own": {}, "wide": {"shapes": {"x": [2, 9]}}, "real": {"samples": tmp_path / "real.npz"}}
    scenarios = scenarios_of(tmp_path, scaling(), scenarios=named)
    assert [(each.name, describe_inputs(each.inputs, each.guessed)) for each in scenarios] == [
        ("own", "x, y float32[1, 32] (guessed); s float32[1]"),
        ("wide", "x, y float32[2, 9]; s float32[1]"),
        ("real", "x, y float32[3, 5]; s float32[1]"),
    ]


def test_a_scenarios_samples_are_preprocessed_as_the_models_are(tmp_path):
    (tmp_path / "words.txt").write_text("one two three")
    (tmp_path / "read.py").write_text(
        "import numpy as np\ndef read(path):\n    x = np.ones((1, len(path.read_text().split())))\n"
        "    return {'x': x, 'y': x, 's': np.ones(1)}\n"
    )
    settings = {"preprocess": {"function": f"{tmp_path}/read.py:read"}}
    (words,) = scenarios_of(tmp_path, scaling(), scenarios={"words": {"samples": tmp_path / "words.txt"}}, **settings)
    assert words.inputs["x"] == "float32[1, 3]"


def test_a_decoder_is_timed_on_one_step_after_its_prompt(tmp_path):
    named = {"own": {"new_tokens": 3}, "long": {"context": 60}}
    own, long = scenarios_of(tmp_path, decoder(), scenarios=named)
    assert (own.inputs["input_ids"], own.inputs[CACHE]) == ("int64[1, 1]", "float32[1, 1, 32, 16]")
    assert (own.guessed, own.decoding.is_guessed, len(own.decoding.steps)) == ((CACHE, "attention_mask"), True, 4)
    assert (long.guessed, long.inputs["attention_mask"], long.decoding.context) == ((), "int64[1, 61]", 60)
    assert (len(long.decoding.steps), long.decoding.carried) == (5, {CACHE: "present.0.key"})  # it has 64 positions


@pytest.mark.parametrize(
    ("source", "scenario", "message"),
    [
        (decoder, {"context": 64}, "fails on a prompt of 64 tokens"),
        (scaling, {"context": 8}, "are for a model with `state`"),
        (scaling, {"shapes": {"xx": [1, 1]}}, "no such input. Did you mean `x`"),
    ],
)
def test_a_scenario_that_cannot_run_is_named(tmp_path, source, scenario, message):
    with pytest.raises(OrtsmithError, match=rf"models\.m\.scenarios\.big: .*{message}"):
        converted(tmp_path, source(), scenarios={"big": scenario})


def test_a_choice_follows_only_the_first_scenario(tmp_path):
    def key(*widths):
        scenarios = {f"w{width}": {"shapes": {"x": [1, width]}} for width in widths}
        plan = plan_of(tmp_path, {"m": {"path": scaling(), "optimize": "auto", "scenarios": scenarios}})
        return choice_key(plan.models["m"], plan)

    assert key(2) == key(2, 3) != key(3, 2)


def test_a_caches_many_tensors_are_counted():
    assert describe_inputs({f"past.{n}": "float32[2]" for n in range(12)}, ()) == "past.0 and 11 more float32[2]"
