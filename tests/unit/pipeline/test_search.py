"""The search, with the wheel in the place of the probe runtime, and timings that the test sets."""

import contextlib
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest

from ortsmith.base.errors import OrtsmithError
from ortsmith.config.optimize import Step
from ortsmith.config.targets import TARGETS
from ortsmith.evaluation.devices.local import LocalDevice
from ortsmith.models.cases.values import read_values
from ortsmith.models.ort.ort_file import read_ort_file
from ortsmith.models.transforms import int8
from ortsmith.pipeline.tuning.candidates import Candidates
from ortsmith.pipeline.tuning.contest import Contest, Runners
from ortsmith.pipeline.tuning.ranking import best_of
from ortsmith.pipeline.tuning.sensitivity import fewest
from ortsmith.plan.choices import Candidate
from ortsmith.plan.operators.required import RequiredOperators
from support.conversions import plan_of
from support.networks import TOLERANCE, convolutional, dense, save_samples, with_an_outlier
from support.shipments import SIZES

pytestmark = pytest.mark.usefixtures("unforked")

TARGET = TARGETS["linux-x86_64"]


class WheelRunner:
    """A model takes 1 ms, or what `times` gives for one of its operators. One with `spoiled` has wrong outputs."""

    def __init__(self, times=None, spoiled=None):
        self.device, self.times, self.spoiled, self.timed = LocalDevice(), times or {}, spoiled, False

    @contextlib.contextmanager
    def run(self, scenario):
        names = {operator.name for operator in read_ort_file(scenario.model).required}
        time = next((ms for name, ms in self.times.items() if name in names), 1)
        self.timed |= scenario.runs > 1

        def outputs(case):
            y = onnxruntime.InferenceSession(str(scenario.model)).run(None, read_values(scenario.cases[case]))[0]
            return {"y": -y if self.spoiled in names else y}

        yield SimpleNamespace(outputs=outputs, run_ns=[time * 1e6] * scenario.runs * len(scenario.cases))


def search(folder, source, own, host=None, optimize="auto", tolerance=TOLERANCE):
    samples = save_samples(folder / "samples", source)
    plan = plan_of(folder, {"m": {"path": source, "samples": samples, "tolerance": tolerance, "optimize": optimize}})
    contest = Contest(Candidates(plan.models["m"], plan, folder / "search"), TARGET)
    while not (choice := contest.choose(Runners(own, host, SIZES, RequiredOperators()))):
        contest.refine()
    return choice


def named(choice, name):
    return next(each for each in choice.candidates if [step.name for step in each.steps] == [name])


def test_the_fastest_that_passes_on_the_runtime_wins(tmp_path):
    runner = WheelRunner({"QGemm": 0.2, "DynamicQuantizeMatMul": 0.5}, spoiled="QGemm")
    choice = search(tmp_path, dense(), runner)
    assert [step.name for step in choice.steps] == ["dynamic_int8"] and not choice.caveats
    winner, wrong = named(choice, "dynamic_int8"), named(choice, "static_int8")
    assert winner.rejected is None and 0.99 < winner.cosine < 1
    assert "com.microsoft.DynamicQuantizeMatMul" in winner.operators_added
    assert wrong.latency_ms == 0.2 and "cosine similarity is -0.9" in wrong.rejected
    assert choice.candidates[0].rejected == "2.00 times the chosen one's latency"


def test_only_the_sensitive_node_stays_in_float(tmp_path):
    choice = search(tmp_path, with_an_outlier(), WheelRunner({"DynamicQuantizeMatMul": 0.5}))
    assert choice.steps[-1].kept_float == ("fragile",)
    assert "cosine" in named(choice, "dynamic_int8").rejected


def test_balancing_saves_a_node_with_a_moderate_outlier(tmp_path):
    choice = search(tmp_path, with_an_outlier(gain=200), WheelRunner({"DynamicQuantizeMatMul": 0.5}))
    assert [(step.name, step.kept_float) for step in choice.steps] == [("balance", ()), ("dynamic_int8", ())]
    assert "cosine" in named(choice, "dynamic_int8").rejected


@pytest.mark.parametrize(("needed", "found"), [(1, 1), (3, 3), (7, 7), (9, 10), (20, 20), (99, 20)])
def test_few_more_nodes_than_needed_stay_in_float(needed, found):
    assert fewest(20, lambda count: count >= needed) == found


def test_a_candidate_that_could_not_win_is_not_refined(tmp_path):
    choice = search(tmp_path, with_an_outlier(), WheelRunner({"DynamicQuantizeMatMul": 0.95}))
    assert "cosine" in named(choice, "dynamic_int8").rejected
    assert not any(step.balance or step.kept_float for each in choice.candidates for step in each.steps)


def test_a_slow_models_losers_are_timed_and_not_judged(tmp_path):
    times = {"QGemm": 200, "DynamicQuantizeMatMul": 300, "MatMulNBits": 400, "Gemm": 900}
    choice = search(tmp_path, dense(), WheelRunner(times, spoiled="QGemm"))
    assert [step.name for step in choice.steps] == ["dynamic_int8"] and named(choice, "dynamic_int8").cosine > 0.99
    assert "cosine similarity is -0.9" in named(choice, "static_int8").rejected
    assert (named(choice, "weights_int4").latency_ms, named(choice, "weights_int4").cosine) == (400, None)


@pytest.mark.parametrize(("source", "is_tried"), [(dense(), False), (convolutional(), True)])
def test_a_large_model_is_calibrated_only_for_its_convolutions(tmp_path, monkeypatch, source, is_tried):
    monkeypatch.setattr(int8, "QUICKLY_CALIBRATED", 1000)
    choice = search(tmp_path, source, WheelRunner())
    assert any(step.static_int8 for each in choice.candidates for step in each.steps) == is_tried


def test_no_tolerance_means_no_loss(tmp_path):
    choice = search(tmp_path, dense(), WheelRunner({"DynamicQuantizeMatMul": 0.1}), tolerance=None)
    assert [each.steps for each in choice.candidates] == [()]
    assert "only lossless" in choice.caveats[0]


def test_fp16_is_measured_and_chosen_only_where_it_wins(tmp_path):
    size = {"auto": {"objective": "size"}}
    loose = search(tmp_path / "a", dense(256), WheelRunner(), optimize=size)
    assert "times the chosen one's size" in named(loose, "fp16").rejected and named(loose, "fp16").latency_ms
    tight = search(tmp_path / "b", dense(256), WheelRunner(), optimize=size, tolerance={"min_cosine": 0.999999})
    assert [step.name for step in tight.steps] == ["fp16"]


def test_an_emulator_judges_and_is_never_timed(tmp_path):
    emulator = WheelRunner(spoiled="QGemm")
    choice = search(tmp_path, dense(), emulator, host=WheelRunner({"QGemm": 0.2, "DynamicQuantizeMatMul": 0.5}))
    assert [step.name for step in choice.steps] == ["dynamic_int8"] and not emulator.timed
    assert choice.host_timings and "rests on host timings" in choice.caveats[0]


def test_a_tolerance_that_nothing_meets_is_an_error(tmp_path):
    with pytest.raises(OrtsmithError, match="not even the model with no transform: output `y`"):
        search(tmp_path, dense(), WheelRunner(spoiled="Gemm"), tolerance={"atol": 1e-5})


@pytest.mark.parametrize(("lossless_ms", "lossy_ms", "winner"), [(0.99, 0.98, 0), (0.9, 0.85, 1), (0.9, 0.8, 2)])
def test_a_transform_must_win_by_more_than_noise(lossless_ms, lossy_ms, winner):
    candidates = [
        Candidate(steps=(), latency_ms=1, model_bytes=9),
        Candidate(steps=[Step(simplify=True)], latency_ms=lossless_ms, model_bytes=8),
        Candidate(steps=["dynamic_int8"], latency_ms=lossy_ms, model_bytes=2),
    ]
    assert best_of(candidates, "latency") is candidates[winner]


def test_a_cosine_alone_does_not_pass_scores(tmp_path):
    source = dense()
    source.graph.initializer[-1].raw_data = np.full(64, 100, np.float32).tobytes()
    choice = search(tmp_path, source, WheelRunner({"MatMulNBits": 0.1}), tolerance={"min_cosine": 0.999})
    int4 = named(choice, "weights_int4")
    assert int4.cosine > 0.9999
    assert int4.top1 < 0.95
    assert "top-1 indices differ" in int4.rejected
    assert "output `y` looks like class or token scores" in choice.notes[0]
