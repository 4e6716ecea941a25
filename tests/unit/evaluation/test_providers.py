import json

import numpy as np
import pytest

from ortsmith.base.errors import OrtsmithError
from ortsmith.config.load import load_config
from ortsmith.config.schema import Config
from ortsmith.config.targets import TARGETS
from ortsmith.evaluation.bench.timings import Benchmarks
from ortsmith.evaluation.report.recommended import recommend
from ortsmith.models.cases.values import read_values, write_values
from ortsmith.pipeline.requirements import for_target
from ortsmith.pipeline.stages import benchmark
from ortsmith.pipeline.stages.report import gate
from ortsmith.plan.placement import failed_operator
from ortsmith.plan.requirement import Features, Requirement
from support.sensors import mock_sensors
from support.shipments import OUTPUTS, make_shipment


@pytest.fixture
def shipment(tmp_path, monkeypatch):
    mock_sensors(monkeypatch)
    return make_shipment(tmp_path)


def install(shipment, *placed, when="XNNPACK", then=""):
    """A runner that profiles these (operator, provider) nodes, and runs `then` if an argument has `when`."""
    events = [
        {"name": f"n{n}_kernel_time", "args": {"op_name": operator, "provider": f"{provider}ExecutionProvider"}}
        for n, (operator, provider) in enumerate(placed)
    ]
    (shipment.folder / "profile_0.json").write_text(json.dumps([{"name": "session_initialization"}, *events]))
    shipment.install_runner(f'd={shipment.folder}; cp $d/profile_0.json .; case "$*" in *{when}*) {then};; esac')


def timed(shipment, **settings):
    shipment = shipment.configured(benchmark={"threads": 1} | settings)
    benchmark.benchmark(shipment.job("benchmark"))
    benchmarks = Benchmarks.read(shipment.results.benchmarks(shipment.target))
    (device,) = recommend(shipment.results, [benchmarks]).targets[shipment.target].devices
    return [trial for _, _, trial in benchmarks.trials()], device.models.get("m0")


def faster(shipment, **figures):
    """Shell code that ends the runner with a tenth of the usual times, or with these figures instead."""
    record = read_values(shipment.folder / "record")
    changes = {name: np.array([value]) for name, value in figures.items()} or {"run_ns": record["run_ns"] // 10}
    write_values(shipment.folder / "other", record | changes)
    return 'cp "$2" 0.outputs; cp $d/other record; exit'


def test_providers_imply_runtime_style_and_go_where_they_exist():
    config = Config(build={"providers": ["nnapi", "xnnpack"]})
    assert (config.convert.style, Config(build={"providers": "cpu"}).convert.style) == ("Runtime", "Fixed")
    plain = Requirement(operators="", features=Features())
    assert for_target(plain, TARGETS["linux-x86_64"], config).features.providers == ["xnnpack"]
    assert for_target(plain, TARGETS["android-x86"], config).features.providers == ["xnnpack", "nnapi"]
    with pytest.raises(OrtsmithError, match=r"float8 .* android-x86"):
        for_target(Requirement(operators="", features=Features(float8=True)), TARGETS["android-x86"], config)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"build": {"providers": "xnnpack"}, "convert": {"style": "Fixed"}}, "needs `style: Runtime`"),
        ({"build": {"providers": "xnnpack", "contrib_ops": False}}, "needs contrib operators"),
        ({"build": {"providers": "qnn"}}, "set `qnn_sdk`"),
    ],
)
def test_settings_that_rule_a_provider_out_are_refused(settings, message):
    with pytest.raises(OrtsmithError, match=message):
        load_config([], settings)


def test_a_faster_provider_is_recommended_with_a_fallback(shipment):
    install(shipment, ("Conv", "Xnnpack"), ("Conv", "Xnnpack"), ("Add", "CPU"), then=faster(shipment))
    (_, _, _, trial), best = timed(shipment, provider=["cpu", "xnnpack"], threads=[1, 2])
    assert (trial.effective_provider, trial.where) == ("xnnpack", "2 of 3 nodes on xnnpack")
    assert trial.placement.cpu_operators == ("Add",)
    assert (best.provider, best.provider_options) == ("xnnpack", {"intra_op_num_threads": "1"})
    assert best.fallback.provider == "cpu"


def test_a_provider_that_takes_no_node_is_not_reported_as_running(shipment):
    install(shipment, ("Add", "CPU"), then=faster(shipment))
    (_, trial), best = timed(shipment, provider=["cpu", "xnnpack"])
    assert (trial.provider, trial.effective_provider, best.provider) == ("xnnpack", "cpu", "cpu")


def test_a_provider_that_aborts_fails_only_its_scenario(shipment):
    install(shipment, then="echo 'while running Resize node. Name:up'; kill -ABRT $$")
    (cpu, trial), best = timed(shipment, provider=["cpu", "xnnpack"])
    assert (bool(cpu.measurement), trial.measurement, best.provider) == (True, None, "cpu")
    assert "crashed (Aborted)" in trial.failure
    assert trial.failed_operator == "Resize"
    gate(shipment.job("gate"))


def test_wrong_outputs_are_not_timed(shipment):
    write_values(shipment.folder / "wrong", {"y": OUTPUTS["y"] + 1})
    install(shipment, ("Add", "Xnnpack"), then="cp $d/wrong 0.outputs; cp $d/record .; exit")
    (trial,), best = timed(shipment, provider="xnnpack")
    assert (trial.measurement, best) == (None, None)
    assert "`y`" in trial.failure


def test_auto_takes_nnapi_where_it_works(shipment):
    install(shipment, ("Nnapi_1", "Nnapi"))
    (trial,), best = timed(shipment, provider="auto")
    assert (trial.effective_provider, trial.fallback, best.provider) == ("nnapi", None, "nnapi")


@pytest.mark.parametrize(
    ("figures", "loading"),
    [
        ({"peak_bytes": 5_000_000}, "mapped"),
        ({"peak_bytes": 8_900_000}, "path"),
        ({"peak_bytes": 5, "load_ns": 10**8}, "path"),
    ],
)
def test_mapping_is_recommended_where_it_wins(shipment, figures, loading):
    install(shipment, when="mapped", then=faster(shipment, **figures))
    _, best = timed(shipment, loading=["path", "mapped"])
    assert best.loading == loading
    assert ("session.use_ort_model_bytes_for_initializers" in best.session_config) == (loading == "mapped")


@pytest.mark.parametrize(
    ("message", "operator"),
    [
        ("Could not find an implementation for Conv(11) node with name 'c'", "Conv"),
        ("Failed to find kernel for com.ms.internal.nhwc.MaxPool(12) (node:'p' ep:'Xnnpack')", "MaxPool"),
        ("the runner crashed (Killed)", None),
    ],
)
def test_an_error_names_its_operator(message, operator):
    assert failed_operator(message) == operator
