"""How `python -m benchmarks stock` times and sums up."""

from benchmarks.contenders import ROUNDS, Contender, take_turns
from benchmarks.stock import geometric_means


def test_contenders_take_turns_of_about_equal_length_and_none_is_always_first():
    turns = []

    def contender(name, nanoseconds):
        return Contender(None, lambda runs: turns.append((name, runs)) or [nanoseconds] * runs)

    medians = take_turns({"fast": contender("fast", 10**6), "slow": contender("slow", 10**7)})
    assert medians == {"fast": [10**6] * ROUNDS, "slow": [10**7] * ROUNDS}
    assert turns[2:6] == [("fast", 100), ("slow", 10), ("slow", 10), ("fast", 100)]


def test_a_mean_says_how_many_models_it_covers():
    rows = [{"over stock": each, "over openvino": {}} for each in ({"default": 0.5, "peer": 3}, {"default": 8})]
    assert geometric_means(rows)["over stock"] == {
        "default": {"mean": 2, "lowest": 0.5, "models": 2},
        "peer": {"mean": 3, "lowest": 3, "models": 1},
    }
