import pytest

from ortsmith.bench.results import Benchmarks, Latency
from ortsmith.config.schema import BenchmarkSettings, Config
from ortsmith.devices import QemuDevice
from ortsmith.errors import OrtsmithError
from ortsmith.stages import benchmark
from support.shipments import make_shipment


def benchmarks_of(shipment):
    benchmark.run(shipment.job("benchmark"))
    return Benchmarks.read(shipment.layout.benchmarks(shipment.target))


def test_each_model_gets_its_own_process_with_the_configured_settings(tmp_path):
    shipment = make_shipment(tmp_path, ["a", "b"], config=Config(benchmark=BenchmarkSettings(threads=2, warmups=7)))
    benchmarks_of(shipment)
    assert [call[:5] for call in shipment.take_calls()] == [[f"m{n}.ort", "path", "2", "7", "30"] for n in (0, 1)]


def test_statistics_come_from_the_recorded_times(tmp_path):
    result = benchmarks_of(make_shipment(tmp_path)).models["m0"]
    assert result.runs_ms == tuple(range(30, 0, -1))
    assert result.measurement.latency == Latency(mean_ms=15.5, p50_ms=15, p95_ms=29)
    assert (result.measurement.load_ms, result.measurement.peak_memory_bytes) == (7, 9_000_000)
    assert result.measurement.inputs == {"x": "int64[1, 3]"}


@pytest.mark.parametrize(("device", "reason"), [(QemuDevice(["env"]), "emulated"), (None, "cannot run")])
def test_only_real_devices_are_timed(tmp_path, monkeypatch, device, reason):
    monkeypatch.setattr(benchmark, "device_for", lambda *_: device)
    benchmarks = benchmarks_of(make_shipment(tmp_path))
    assert not benchmarks.models
    assert reason in benchmarks.skipped


def test_a_crash_names_the_model_and_leaves_no_earlier_timings(tmp_path):
    shipment = make_shipment(tmp_path)
    benchmarks_of(shipment)
    shipment.install_runner("kill -KILL $$")
    with pytest.raises(OrtsmithError, match=r"models\.a: .*crashed \(Killed\)"):
        benchmarks_of(shipment)
    assert not shipment.layout.benchmarks(shipment.target).exists()
