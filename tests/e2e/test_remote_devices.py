"""A real ssh against a real sshd, and a real adb against a real adbd."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from ortsmith.base import files
from ortsmith.base.errors import OrtsmithError
from ortsmith.config.schema import Config
from ortsmith.config.targets import TARGETS
from ortsmith.evaluation.bench.readiness import NotReady, wait_until_ready
from ortsmith.evaluation.bench.timings import Benchmarks
from ortsmith.evaluation.devices.device import DeviceError
from ortsmith.evaluation.devices.selection import devices_for
from ortsmith.pipeline.job import Job
from ortsmith.pipeline.stages import benchmark, verify
from ortsmith.plan.manifest import Manifest
from support.board import SERIAL, Image, wait_for
from support.real import HOST
from support.sensors import battery, zones

SSH, ADB = {"ssh": "board"}, {"adb": SERIAL}
both_links = pytest.mark.parametrize("link", [SSH, ADB], ids=["ssh", "adb"])


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return Image.download(tmp_path_factory.mktemp("image"))


@pytest.fixture
def board(image, tmp_path, monkeypatch):
    with image.boot(tmp_path) as board:
        monkeypatch.setenv("PATH", str(board.bin), prepend=os.pathsep)
        yield board


@pytest.fixture
def project(default_project, board, tmp_path, monkeypatch):
    path = tmp_path / "my project"
    shutil.copytree(default_project.path, path, symlinks=True, ignore=shutil.ignore_patterns("source", "*-history"))
    monkeypatch.chdir(path)
    return replace(default_project, path=path)


def job_on(project, link, model="vad", **settings):
    plan = project.plan
    config = Config.model_validate(dict(plan.config) | {"devices": {"board": link}, "benchmark": settings})
    plan = plan.model_copy(update={"config": config, "models": {model: plan.models[model]}})
    return Job(plan, HOST, 2, Path("stamps/done"))


@contextmanager
def reserve(job, needs=None):
    for reserved in devices_for(job.shipment, needs or {}):
        with reserved as device:
            yield device
        return


def shipment_for(job, target):
    """As if the project had that target in place of its own."""
    planned = job.shipment.planned.model_copy(update={"target": TARGETS[target]})
    return replace(job.shipment, plan=job.plan.model_copy(update={"targets": {target: planned}}), planned=planned)


def test_adbd_is_confined(board):
    (adbd,) = board.running("adbd")
    proc = Path(f"/proc/{adbd.pid}")
    sockets = {os.getxattr(path, "system.sockprotoname") for path in (proc / "fd").iterdir() if path.is_socket()}
    assert sockets
    assert all(name.startswith((b"TCP", b"UNIX")) for name in sockets)
    assert (proc / "ns/net").readlink() != Path("/proc/self/ns/net").readlink()


def test_the_workflow_verifies_and_times_on_every_device(project, board):
    for path, text in (battery(77) | zones(45)).items():
        files.write_text(board.root / path[1:], text)
    project.configure(devices={"pi": SSH, "rack": {"adb": "all", "folder": "~/other"}}, benchmark={"threads": 1})
    output = project.run(project.results.report_stamp)
    names = ["pi", f"rack/{SERIAL}", "local"]
    assert f"passed on {', '.join(names)}" in output
    verification = project.manifest().verification
    for each in (verification, *verification.others):
        assert (each.status, each.models.keys()) == ("passed", project.plan.models.keys())
    benchmarks = Benchmarks.read(project.results.benchmarks(HOST))
    assert [device.device for device in benchmarks.devices] == names
    for device, model, trial in benchmarks.trials():
        assert (len(trial.runs_ms), len(model.stock.runs_ms), bool(model.operators)) == (30, 30, True)
        if device.device != "local":
            assert (trial.state.battery_percent, trial.state.celsius) == (77, 45)
            assert model.transfer_ms > 0
    recommended = json.loads(project.results.session_settings.read_text())["targets"][HOST]["devices"]
    assert [device["device"] for device in recommended] == names
    assert sorted(path.name for path in board.copies.parent.iterdir()) == ["files", "times"]


@both_links
def test_only_what_differs_is_pushed_and_what_is_unused_goes(project, board, link, caplog):
    def pushed(model):
        caplog.clear()
        files.remove(project.results.work / "verified")
        verify.verify(job_on(project, link, model))
        return {record.args[0].name for record in caplog.records if record.msg.startswith("Pushing")}

    caplog.set_level("DEBUG", "ortsmith")
    assert pushed("vad") > {"libonnxruntime.so", "runner", "vad.ort"}
    (copy,) = board.copies.glob("*vad.ort")
    copy.write_bytes(bytes(copy.stat().st_size))  # as a power cut leaves it
    assert pushed("vad") == {"vad.ort", "vad-by-node.ort"}  # which is made anew for each run
    assert {name for name in pushed("langid") if not name.endswith(".inputs")} == {"langid.ort", "langid-by-node.ort"}
    assert not copy.exists()


def test_wrong_outputs_fail_on_the_device(project):
    job = job_on(project, SSH)
    conversion = job.results.conversion(job.plan.models["vad"])
    shutil.copy(conversion.expected(1), conversion.expected(0))
    with pytest.raises(OrtsmithError, match="verification failed for 1 of 1 models on board"):
        verify.verify(job)


@both_links
def test_a_device_lost_mid_run_leaves_no_result(project, board, link):
    job = job_on(project, link, "magika", runs=100_000)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(benchmark.benchmark, job)
        wait_for(lambda: board.running("runner") or running.done())
        board.unplug()
        with pytest.raises(DeviceError, match=r"devices\.board: the device is out of reach or was lost"):
            running.result()
    assert not job.results.benchmarks(HOST).exists()
    assert not job.results.history.exists()
    with pytest.raises(DeviceError, match="out of reach"):
        verify.verify(job)
    assert Manifest.read(job.results.shipped(HOST).manifest).verification.status == "not run"


@both_links
def test_text_stays_text_and_programs_end_as_they_do_locally(project, board, link, tmp_path):
    awkward = "-a b'\"$(echo x)`é;*"
    source, out = tmp_path / awkward, tmp_path / "out"
    source.write_bytes(bytes(range(256)) + b"\r\n")
    out.mkdir()
    with reserve(job_on(project, link | {"folder": f"~/{awkward}"})) as device:
        words = [f"{awkward}\n{number}" for number in range(5000)]  # longer than a command line may be
        assert device.execute(["echo", "x", *words], out, 60).output == " ".join(["x", *words]) + "\n"
        assert device.execute(["cp", source, "copy"], out, 60).problem is None
        assert device.execute(["sh", "-c", "exit 3"], out, 60).problem == "exited with status 3"
        assert device.execute(["sh", "-c", "kill -SEGV $$"], out, 60).problem == "crashed (Segmentation fault)"
        assert device.execute(["sleep", "600"], out, 0.5).problem == "was stopped after 0.5 s"
        wait_for(lambda: not board.running("sleep"))
    assert (out / "copy").read_bytes() == source.read_bytes()
    assert (board.root / "root" / awkward / "ortsmith-device").is_dir()


def test_an_unfit_device_is_refused_before_anything_is_pushed(project, board):
    job = job_on(project, ADB)
    needs = {"libc.so.6": ["GLIBC_2.14", "GLIBC_9.1"], "libstdc++.so.6": ["GLIBCXX_3.4.99"], "libnone.so.1": []}
    expected = r"lacks GLIBC_9.1 \(the newest there is GLIBC_2.41\).*lacks GLIBCXX_3.4.99.*has no libnone.so.1"
    with pytest.raises(DeviceError, match=expected), reserve(job, needs):
        pass
    with pytest.raises(DeviceError, match="is linux-x86_64, and no entry of `targets` is"):
        next(devices_for(shipment_for(job, "linux-aarch64"), {}))
    with pytest.raises(DeviceError, match="cannot write to /proc/x"):
        verify.verify(job_on(project, ADB | {"folder": "/proc/x"}))
    assert not board.copies.exists()


def test_a_drained_device_is_not_timed(project, board):
    for path, text in battery(39).items():
        files.write_text(board.root / path[1:], text)
    with pytest.raises(OrtsmithError, match="the device board has 39% of its battery left"):
        benchmark.benchmark(job_on(project, SSH))


def test_one_job_at_a_time_by_whichever_link(project, caplog):
    def second():
        with reserve(job_on(project, ADB)):
            events.append("second starts")

    caplog.set_level("INFO", "ortsmith")
    events = []
    with ThreadPoolExecutor() as pool:
        with reserve(job_on(project, SSH)):
            waiting = pool.submit(second)
            wait_for(lambda: "Waiting for another job" in caplog.text or waiting.done())
            events.append("first ends")
        waiting.result()
    assert events == ["first ends", "second starts"]


def as_android(board, project, api=30, abis="x86_64,x86", level=80):
    """Gives the board scripts that answer as Android's tools do. Returns a shipment for its 64-bit target."""
    properties = {"ro.build.version.sdk": api, "ro.product.cpu.abilist": abis, "ro.product.model": "Mock 5"}
    answers = {
        "getprop": "\n".join(f"[{name}]: [{value}]" for name, value in properties.items()),
        "dumpsys": f"  status: 3\n  level: {level}\n  scale: 100\n  temperature: 290",
    }
    for name, answer in answers.items():
        files.write_text(board.root / "usr/bin" / name, f"#!/bin/sh\necho '{answer}'\n")
        (board.root / "usr/bin" / name).chmod(0o755)
    return shipment_for(job_on(project, ADB), "android-x86_64")


def test_an_android_device_is_checked_first_and_asked_for_its_state(project, board):
    def opened(**settings):
        return next(devices_for(as_android(board, project, **settings), {}, shipped=False))

    with pytest.raises(DeviceError, match="the device is android-arm64-v8a, and no entry of `targets` is"):
        opened(abis="arm64-v8a")
    devices = devices_for(as_android(board, project, api=23), {}, shipped=False)
    with pytest.raises(DeviceError, match="has API level 23, and the library is built for 24"), next(devices):
        pass
    assert not (board.root / "data").exists()

    devices = devices_for(as_android(board, project, level=39), {}, shipped=False)
    with next(devices) as device:
        assert (device.hardware().model, device.state().celsius, device.emulated) == ("Mock 5", 29, False)
        with pytest.raises(NotReady, match="has 39% of its battery left"):
            wait_until_ready(device, Config().benchmark)
    assert (board.root / "data/local/tmp/ortsmith-device").is_dir()
