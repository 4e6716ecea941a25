import numpy as np
import pytest

from ortsmith.config.tolerance import Tolerance
from ortsmith.models.cases.compare import Comparison
from ortsmith.models.cases.limits import Limits

SIGNAL, NOISE = np.random.default_rng(0).normal(size=(2, 8, 384)).astype(np.float32)
ROUNDING = {"float32": 1e-5, "float16": 2e-3, "quantized": 0.06}


def compare(*cases, precision="float32", random=(), **tolerance):
    comparison = Comparison(lambda _: Limits.of(Tolerance(**tolerance), precision), random)
    for number, (actual, expected) in enumerate(cases):
        comparison.add(number, {"y": actual}, {"y": expected})
    return comparison


def problem(actual, expected, **settings):
    return "".join(compare((actual, expected), **settings).problems)


def floats(*values):
    return np.array(values, np.float32)


@pytest.mark.parametrize("magnitude", [1e-2, 1, 1e30])
@pytest.mark.parametrize(("precision", "scale"), [("float32", 1.003), ("float16", 1.02), ("quantized", 1.04)])
def test_defaults_pass_rounding_but_not_a_wrong_scale_or_order(precision, scale, magnitude):
    expected = SIGNAL * magnitude
    assert not problem(expected + NOISE * ROUNDING[precision] * magnitude, expected, precision=precision)
    for wrong in (expected * scale, expected / scale, expected[::-1], -expected, expected * 0):
        assert problem(wrong, expected, precision=precision)


def test_one_wrong_element_is_named_with_its_error():
    assert problem(floats(1, 2.5, 3), floats(1, 2, 3)).startswith(
        "output `y`, case 0: 1 of 3 elements are off, the worst by 0.5 (2.5 for 2;"
    )


def test_a_mask_does_not_widen_the_limit():
    assert problem(floats(-1e9, -1e9, -1e9, 1.1, 2), floats(-1e9, -1e9, -1e9, 1, 2))


def test_a_tiny_sigmoid_may_differ_by_its_approximation():
    assert not problem(floats(1.2e-7), floats(0))
    assert problem(floats(2e-5), floats(1e-5))


@pytest.mark.parametrize("precision", ROUNDING)
def test_nan_and_infinity_must_be_in_the_same_places(precision):
    expected = floats(np.nan, np.inf, 1)
    assert not problem(expected.copy(), expected, precision=precision)
    for wrong in (floats(0, np.inf, 1), floats(np.nan, -np.inf, 1), floats(np.nan, np.inf, np.nan)):
        assert "NaN or infinity" in problem(wrong, expected, precision=precision)
    assert problem(floats(np.nan, np.inf, 2), expected, precision=precision)


@pytest.mark.parametrize(
    ("actual", "expected", "message"),
    [
        (np.ones(2), floats(1, 1), "got float64[2], expected float32[2]"),
        (floats([1, 1]), floats(1, 1), "got float32[1, 2], expected float32[2]"),
        ([floats(1)], floats(1), "got a sequence of 1"),
        ([floats(1)], [floats(1), floats(1)], "expected a sequence of 2"),
        ([{"de": 1.0}], [{"en": 1.0}], "lacks the key 'en'"),
    ],
)
def test_types_and_shapes_are_checked(actual, expected, message):
    assert message in problem(actual, expected)


def test_noise_may_decide_sizes_but_not_types_or_ranks():
    assert not problem(floats(1, 2, 3), floats(1), random=("y",))
    assert problem(np.ones(1), floats(1), random=("y",))
    assert problem(floats([1]), floats(1), random=("y",))


def test_missing_and_extra_outputs_fail():
    comparison = Comparison(lambda _: Limits.of(None, "float32"))
    comparison.add(0, {"b": floats(1)}, {"a": floats(1)})
    assert comparison.problems == (
        "output `a`, case 0: got nothing, expected float32[1]",
        "output `b`, case 0: got float32[1], expected nothing",
    )


def test_outputs_not_compared_by_value_say_so():
    random = compare((NOISE, SIGNAL), random=("y",))
    assert (random.problems, random.checks[0].not_compared, random.checks[0].max_error) == ((), "random", None)
    assert compare((floats(), floats()), (floats(np.nan), floats(np.nan))).checks[0].not_compared
    assert not compare((floats(), floats()), (floats(1), floats(1))).checks[0].not_compared


def test_maps_are_compared_by_key():
    assert not problem([{"en": 0.3, "de": 0.7}], [{"de": 0.7, "en": 0.3}])
    assert problem([{"en": 0.7, "de": 0.3}], [{"de": 0.7, "en": 0.3}])


@pytest.mark.parametrize(
    "pair", [np.array(["de", "en"], object), np.array([2**60, 2**60 + 1]), np.array([True, False])]
)
def test_labels_must_be_equal(pair):
    assert not problem(pair[:1], pair[:1])
    assert "1 of 1 elements differ" in problem(pair[:1], pair[1:], min_cosine=0.5)


def test_quantized_bytes_are_numbers():
    expected = np.arange(256, dtype=np.uint8)
    assert not problem(expected ^ 1, expected, precision="quantized")
    assert problem(expected // 2, expected, precision="quantized")
    assert problem(expected ^ 1, expected)


def test_a_tolerance_replaces_the_defaults_and_all_its_limits_hold():
    assert not problem(SIGNAL * 2, SIGNAL, min_cosine=0.99)
    assert "cosine" in problem(SIGNAL + NOISE, SIGNAL, min_cosine=0.99)
    assert "cosine" in problem(SIGNAL * 0, SIGNAL, min_cosine=0.99)
    assert not problem(SIGNAL, SIGNAL, min_cosine=1)
    assert problem(SIGNAL * 2, SIGNAL, min_cosine=0.99, rtol=0.5)
    assert problem(SIGNAL * 1.00001, SIGNAL, atol=0)
    assert not problem(np.array([4]), np.array([5]), atol=1)


def test_top1_agreement_counts_rows_over_all_cases():
    same, flipped = (floats([1, 5]), floats([1, 2])), (floats([2, 1]), floats([1, 2]))
    assert not compare(same, same, same, flipped, min_top1_agreement=0.75).problems
    assert "1 of 3 top-1 indices differ" in compare(same, same, flipped, min_top1_agreement=0.75).problems[0]


def test_top1_agreement_alone_does_not_wave_a_single_score_through():
    assert problem(floats([0.9]), floats([0.1]), min_top1_agreement=0.9)


def test_checks_hold_the_worst_case():
    (check,) = compare((floats(1, 0), floats(0, 1)), (floats(1), floats(1))).checks
    assert (check.max_error, check.cosine) == (1, 0)
