"""The history and the regression gate."""

import shutil

import pytest

from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import file_digest
from ortsmith.evaluation.bench.history import Entry
from ortsmith.evaluation.bench.timings import Benchmarks
from ortsmith.pipeline.stages import benchmark
from ortsmith.pipeline.stages.report import gate
from support.sensors import battery, mock_sensors, processors
from support.shipments import make_shipment


@pytest.fixture(autouse=True)
def sensors(monkeypatch):
    return mock_sensors(monkeypatch)


@pytest.fixture
def shipment(tmp_path):
    return make_shipment(tmp_path)


def run(shipment, median, spread=0.0, version=None, **settings):
    shipment.set_runs([median - spread / 2, median, median + spread / 2] * 10)
    shipment = shipment.configured(app_version=version, benchmark={"threads": 1} | settings)
    benchmark.benchmark(shipment.job("benchmark"))
    if "max_slowdown" in settings:
        gate(shipment.job("gate"))
    ((_, _, trial),) = Benchmarks.read(shipment.results.benchmarks(shipment.target)).trials()
    return trial


def test_entries_are_labelled_and_outlive_the_results(shipment):
    run(shipment, 10, version="1.20")
    library = file_digest(shipment.shipped.library)
    shutil.rmtree(shipment.results.root)
    (path,) = shipment.results.history.rglob("*.json")
    entry = Entry.read(path)
    assert (entry.app_version, entry.library_sha256, entry.benchmarks.device) == ("1.20", library, "local")
    assert entry.benchmarks.models["m0"].sha256 == "ab" * 32
    assert run(make_shipment(shipment.folder), 12).change == pytest.approx(0.2)


def test_a_regression_fails_however_often_it_is_run_until_it_is_accepted(shipment):
    run(shipment, 10, max_slowdown=0.1)
    for _ in range(7):
        with pytest.raises(OrtsmithError, match="a on local with 1 thread: the median rose from 10 ms to 12 ms"):
            run(shipment, 12, version="2", max_slowdown=0.1)
    assert not run(shipment, 12, version="2").regressed
    assert run(shipment, 12, version="2", max_slowdown=0.1).baseline.p50_ms == 12


@pytest.mark.parametrize(("medians", "spread", "limit"), [([10], 0, 11), ([10], 2, 13), ([9, 10, 11, 10, 50], 0, 14)])
def test_the_limit_allows_for_noise_but_not_for_one_outlier(shipment, medians, spread, limit):
    for median in medians:
        run(shipment, median, spread)
    with pytest.raises(OrtsmithError, match=f"over the limit of {limit} ms"):
        run(shipment, limit + 0.1, max_slowdown=0.1)
    assert run(shipment, limit, max_slowdown=0.1).baseline.limit_ms == limit


def test_one_slow_process_is_tried_again(shipment):
    run(shipment, 10)
    shipment.set_runs([99] * 30, "slow")
    shipment.install_runner(f"mv {shipment.folder}/slow record 2>/dev/null && exit")
    assert run(shipment, 10, max_slowdown=0.1).change == 0
    assert not (shipment.folder / "slow").exists()


def test_a_pinned_version_catches_a_slow_drift(shipment):
    for version, median in enumerate([10, 10.9, 11.8]):
        run(shipment, median, version=str(version), max_slowdown=0.1)
    with pytest.raises(OrtsmithError, match="rose from 10 ms"):
        run(shipment, 11.8, max_slowdown=0.1, baseline_version="0")
    with pytest.raises(OrtsmithError, match="no timings of `9`"):
        run(shipment, 10, max_slowdown=0.1, baseline_version="9")


def test_only_like_is_compared_with_like(shipment, sensors):
    run(shipment, 10)
    assert run(shipment, 20, threads=2).baseline is None
    sensors.update(processors(2))
    assert run(shipment, 20).baseline is None


def test_the_gate_fails_on_a_crash_and_when_nothing_was_timed(shipment, sensors):
    shipment.install_runner("exit 3")
    with pytest.raises(OrtsmithError, match="exited with status 3"):
        run(shipment, 10, max_slowdown=0.1)
    sensors.update(battery(5))
    with pytest.raises(OrtsmithError, match=r"nothing was timed.*5% of its battery"):
        run(shipment, 10, max_slowdown=0.1)


def test_a_damaged_entry_is_named_and_kept(shipment, caplog):
    run(shipment, 10)
    (path,) = shipment.results.history.rglob("*.json")
    path.write_text("<<<<<<< HEAD")
    with pytest.raises(OrtsmithError, match=f"{path.name} is damaged"):
        run(shipment, 10, max_slowdown=0.1)
    assert run(shipment, 10).baseline is None
    assert f"{path.name} is damaged" in caplog.text
    assert path.exists()
