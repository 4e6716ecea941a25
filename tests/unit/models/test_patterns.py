"""Token patterns as tables. tests/e2e/test_modes.py compares their matches with RE2's."""

import numpy as np
import pytest

from ortsmith.models.cases.runs import Wheel
from ortsmith.models.ort.patterns import table_of
from ortsmith.plan.operators.modes import RE2
from support.modes import tokenizer, written


@pytest.mark.parametrize(
    ("pattern", "least", "most", "ends"),
    [
        ("[a-zA-Z0-9_]+", 1, 0, "09AZ__az"),
        (r"\b\w\w+\b", 2, 0, "09AZ__az"),
        (r"\d\d{2,4}", 3, 5, "09"),
        ("aa?", 1, 2, "aa"),
        ("[[:upper:]]{3}", 3, 3, "AZ"),
        (r"\?", 1, 1, "??"),
        (".+", 1, 0, "\0\t\v\U0010ffff"),
    ],
)
def test_a_repeated_set_becomes_its_counts_and_ranges(pattern, least, most, ends):
    assert table_of(pattern) == chr(least) + chr(most) + ends


@pytest.mark.parametrize(
    "pattern",
    ["", "ab", "a|b", "a*", "a{0,2}", "a+?", "(?i)a+", "^a+", "a{01}", r"\bab\b", r"\b\w{2}\b", r"\C+", "[]a]"],
)
def test_any_other_pattern_is_left_to_re2(pattern):
    assert table_of(pattern) is None


@pytest.mark.parametrize(
    ("attributes", "needs_re2"),
    [
        ({"tokenexp": r"\p{L}+"}, False),
        ({"tokenexp": "."}, False),
        ({"separators": [""]}, False),
        ({"separators": [" ", "[.]"]}, False),
        ({"separators": [" ", "ab"]}, True),
        ({"tokenexp": "ab", "__patterns": ["\x01\x01aa"]}, True),
    ],
)
def test_the_stock_wheel_runs_the_file_as_before(tmp_path, attributes, needs_re2):
    path, text = tmp_path / "m.ort", {"x": np.array(["Été, ab. 1"], object)}
    assert written(tokenizer(attributes), path).required.needs(RE2) == needs_re2
    assert Wheel(path).run(text)["y0"].tolist() == Wheel(path.with_suffix(".onnx")).run(text)["y0"].tolist()
