"""A library with XNNPACK, on a convolutional model."""

import json

import pytest
from benchmarks.workloads import VISION

from ortsmith.evaluation.bench.timings import Benchmarks
from support.convolutions import write_networks
from support.products import write_products
from support.real import HOST, RealProject


@pytest.fixture(scope="module")
def project(real_cache, tmp_path_factory):
    folder = tmp_path_factory.mktemp("xnnpack")
    models = {"ocr": VISION["ocr"]} | write_networks(folder) | write_products(folder)
    return RealProject.create(folder, real_cache, models=models, build={"providers": ["xnnpack", "nnapi"]})


def trials(project, succeeds=True, **settings):
    project.configure(benchmark={"threads": 1} | settings)
    output = project.run(succeeds=succeeds)
    benchmarks = Benchmarks.read(project.path / f"results/benchmarks/{HOST}.json")
    return [trial for _, model, trial in benchmarks.trials() if model.name == "ocr"], output


def test_xnnpack_runs_the_convolutions_and_is_reported(project):
    (cpu, xnnpack), _ = trials(project)
    assert (cpu.effective_provider, xnnpack.effective_provider) == ("cpu", "xnnpack")
    assert xnnpack.measurement
    assert xnnpack.placement.nodes["xnnpack"] >= 20
    verdict = project.manifest().verification.providers["xnnpack"]["ocr"]
    assert (verdict.problem, verdict.placement) == (None, xnnpack.placement)
    assert "nodes on xnnpack" in (project.path / "results/report.html").read_text()


@pytest.mark.parametrize("model", ["plain", "qdq"])
def test_nodes_that_xnnpack_fuses_load_from_an_ort_file(project, model):
    project.run("verify")
    verdict = project.manifest().verification.providers["xnnpack"][model]
    assert verdict.problem is None
    assert not {"Conv", "QLinearConv", "Relu", "MaxPool"} & set(verdict.placement.cpu_operators)


@pytest.mark.parametrize(
    ("model", "nodes"), [("batch", {"xnnpack": 2}), ("vector", {"xnnpack": 1}), ("other_forms", {"cpu": 5})]
)
def test_a_product_is_right_on_xnnpack_or_left_to_the_cpu(project, model, nodes):
    project.run("verify")
    verdict = project.manifest().verification.providers["xnnpack"][model]
    assert (verdict.problem, verdict.placement.nodes) == (None, nodes)


def test_nnapi_falls_back_under_auto(project):
    (trial,), _ = trials(project, provider="auto")
    assert (trial.effective_provider, bool(trial.measurement)) == ("cpu", True)
    assert "built without NNAPI" in trial.fallback
    settings = json.loads((project.path / "results/session_settings.json").read_bytes())
    assert settings["targets"][HOST]["devices"][0]["models"]["ocr"]["provider"] == "cpu"


def test_nnapi_fails_the_run_when_asked_for_by_name(project):
    (trial,), output = trials(project, succeeds=False, provider="nnapi")
    assert (trial.unavailable, trial.measurement) == (True, None)
    assert "benchmark.provider names one that cannot be used" in output


def test_mapped_weights_give_right_outputs_on_each_provider(project):
    found, _ = trials(project, loading="mapped")
    assert [(trial.provider, trial.failure) for trial in found] == [("cpu", None), ("xnnpack", None)]
