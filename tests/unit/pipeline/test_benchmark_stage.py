import pytest

from ortsmith.evaluation.bench import readiness
from ortsmith.evaluation.bench.timings import Benchmarks, Latency
from ortsmith.evaluation.devices import selection as roster
from ortsmith.evaluation.devices.local import QemuDevice
from ortsmith.evaluation.devices.sensors import State
from ortsmith.pipeline.stages import benchmark
from support.sensors import battery, mock_sensors, processors, zones
from support.shipments import STEPS_MS, make_shipment


@pytest.fixture(autouse=True)
def sensors(monkeypatch):
    return mock_sensors(monkeypatch)


def benchmarks_of(shipment, **settings):
    benchmark.benchmark(shipment.configured(benchmark=settings).job("benchmark"))
    return Benchmarks.read(shipment.results.benchmarks(shipment.target))


def trials_of(shipment, **settings):
    return [trial for _, _, trial in benchmarks_of(shipment, **settings).trials()]


def test_each_model_and_thread_count_gets_its_own_process(tmp_path):
    shipment = make_shipment(tmp_path, ["a", "b"])
    benchmarks_of(shipment, warmups=7)
    expected = [[f"m{n}.ort", "path", threads, "7", "30"] for n in (0, 1) for threads in "124"]
    assert [call[:5] for call in shipment.take_calls() if call[5] != "--profile"] == expected


@pytest.mark.parametrize(("cores", "asked", "used"), [(3, [4, 2, 1, 2], [1, 2]), (1, [1, 2], [1]), (2, 8, [2])])
def test_no_more_threads_than_cores(tmp_path, sensors, cores, asked, used):
    sensors.update(processors(cores))
    assert [trial.options.threads for trial in trials_of(make_shipment(tmp_path), threads=asked)] == used


def test_every_combination_of_options_reaches_the_runner(tmp_path):
    shipment = make_shipment(tmp_path)
    shipment.install_runner(f'echo "$*" >> {tmp_path}/arguments')
    benchmarks_of(shipment, threads=1, execution_mode=["sequential", "parallel"], cpu_arena=[True, False])
    lines = (tmp_path / "arguments").read_text().splitlines()
    assert [" ".join(word for word in line.split()[6:-1] if word != "--option") for line in lines[:-1]] == [
        "",
        "cpu_arena 0",
        "execution_mode 1 inter_op_threads 1",
        "execution_mode 1 cpu_arena 0 inter_op_threads 1",
    ]


def test_statistics_come_from_the_recorded_times(tmp_path):
    ((_, model, trial),) = benchmarks_of(make_shipment(tmp_path), threads=1).trials()
    figures = trial.measurement
    assert trial.runs_ms == tuple(range(30, 0, -1))
    assert figures.latency == Latency(mean_ms=15.5, min_ms=1, p25_ms=8, p50_ms=15, p75_ms=23, p95_ms=29, max_ms=30)
    assert {step: getattr(figures, f"{step}_ms") for step in STEPS_MS} == STEPS_MS
    assert (figures.peak_memory_bytes, figures.resident_memory_bytes) == (9_000_000, 8_000)
    assert (model.inputs, model.transfer_ms) == ({"x": "int64[1, 3]"}, None)


@pytest.mark.parametrize(("device", "reason"), [(QemuDevice(["env"]), "emulated"), ("attach one", "cannot run")])
def test_only_real_devices_are_timed(tmp_path, monkeypatch, device, reason):
    monkeypatch.setattr(roster, "device_for", lambda *_: device)
    benchmarks = benchmarks_of(make_shipment(tmp_path))
    assert not benchmarks.devices
    assert reason in benchmarks.skipped


def test_a_crash_is_recorded_and_the_other_trials_still_run(tmp_path):
    shipment = make_shipment(tmp_path)
    shipment.install_runner('[ "$4" = 2 ] && kill -KILL $$')
    benchmarks = benchmarks_of(shipment)
    assert [bool(trial.measurement) for _, _, trial in benchmarks.trials()] == [True, False, True]
    assert benchmarks.problems == ["a on local with 2 threads: the runner crashed (Killed): it said nothing"]


@pytest.mark.parametrize(("before", "after"), [(zones(40, 91), zones(40, 70)), (battery(39, "Charging"), battery(40))])
def test_it_waits_for_a_device_to_cool_or_charge(tmp_path, sensors, monkeypatch, before, after):
    sensors.update(before)
    monkeypatch.setattr(readiness.time, "sleep", lambda _: sensors.update(after))
    (trial,) = trials_of(make_shipment(tmp_path), threads=1)
    assert trial.state in (State(celsius=70), State(battery_percent=40, discharging=True))


@pytest.mark.parametrize(("state", "reason", "waits"), [(zones(91), "at 91 °C", 5), (battery(39), "39%", 0)])
def test_a_device_that_stays_unfit_is_not_timed(tmp_path, sensors, monkeypatch, state, reason, waits):
    sensors.update(state)
    pauses = []
    monkeypatch.setattr(readiness.time, "sleep", pauses.append)
    shipment = make_shipment(tmp_path)
    assert reason in benchmarks_of(shipment, wait_seconds=10).skipped
    assert (len(pauses), shipment.take_calls()) == (waits, [])
    assert trials_of(shipment, threads=1, min_battery=0, max_temperature=95)
