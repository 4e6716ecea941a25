"""A seeded slice of ONNX's node tests, and `ortsmith check` against a real runtime."""

import contextlib
import random
import sys

import pytest
from benchmarks.conformance.groups import deal
from benchmarks.conformance.suite import node_tests
from benchmarks.conformance.trial import Trial

from ortsmith.base.cache import Cache
from ortsmith.cli.main import main
from ortsmith.evaluation.devices.local import LocalDevice
from ortsmith.evaluation.runner.runner import RunError, Runner, Scenario
from ortsmith.models.cases.values import read_values
from ortsmith.pipeline.job import Job
from support.conversions import converted, model
from support.real import HOST


@pytest.fixture(scope="module")
def trial(default_project, tmp_path_factory):
    return Trial(tmp_path_factory.mktemp("conformance"), Cache(root=default_project.cache))


@pytest.fixture(scope="module")
def candidates(trial):
    return trial.convert(random.Random(0).sample(node_tests(trial.cache), 60))[0]


def test_a_small_group_gives_the_node_tests_own_outputs(trial, candidates):
    (group,) = deal(candidates, count=1, size=10, seed=0)
    assert len(group.sets) == 10
    assert trial.run(group.candidates, candidates).failures == {}


def test_a_wrong_output_fails_a_node_test(trial):
    test = next(test for test in node_tests(trial.cache) if test.name == "test_abs")
    expected = test.values("output")
    assert not test.problems(expected)
    assert test.problems({"y": expected["y"] * 1.01})


@pytest.mark.parametrize(
    ("element", "operator", "verdict"),
    [
        ("float", "ReduceMax", "will run."),
        ("double", "ReduceMax", "double for input 0 of ReduceMax"),
        ("float", "Acosh", ";Acosh"),
    ],
)
def test_check_foretells_what_the_shipped_library_does(
    default_project, tmp_path, monkeypatch, capsys, element, operator, verdict
):
    source = model(f"g ({element}[2] x) => ({element}[n] y) {{ y = {operator}(x) }}", opset=15)
    conversion = converted(tmp_path, source).files
    monkeypatch.setenv("ORTSMITH_CACHE", str(default_project.cache))
    monkeypatch.chdir(default_project.path)
    monkeypatch.setattr("sys.path", list(sys.path))
    status = main(["check", str(tmp_path / "in/m.onnx"), "results"])
    assert verdict in capsys.readouterr().out

    job = Job(default_project.plan, HOST, 1, tmp_path / "done")
    refused = pytest.raises(RunError, match=r"Could not find an implementation|Failed to find kernel")
    with refused if status else contextlib.nullcontext():
        scenario = Scenario(conversion.ort("x86"), [conversion.inputs(0)])
        with Runner.of_shipped(job.shipment, LocalDevice()).run(scenario) as recording:
            assert recording.outputs(0)["y"] == pytest.approx(read_values(conversion.expected(0))["y"])
