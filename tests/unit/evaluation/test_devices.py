from pathlib import Path

from ortsmith.config.targets import TARGETS, host_target
from ortsmith.evaluation.devices.local import LocalDevice, QemuDevice
from ortsmith.evaluation.devices.selection import device_for
from support.shipments import make_shipment


def test_relative_paths_still_reach_the_program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("-a b").write_text("text")
    Path("out").mkdir()
    assert LocalDevice().execute(["cp", Path("-a b"), "copy"], Path("out"), 60).problem is None
    assert Path("out/copy").read_text() == "text"


def test_a_program_that_hangs_is_stopped(tmp_path):
    assert LocalDevice().execute(["sleep", "600"], tmp_path, 0.05).problem == "was stopped after 0.05 s"


def test_a_missing_program_is_a_problem(tmp_path):
    assert LocalDevice().execute([tmp_path / "runner"], tmp_path, 60).problem == "could not start"


def test_qemu_goes_before_the_program(tmp_path):
    device = QemuDevice(["echo", "-cpu", "max"])
    assert device.execute(["runner"], tmp_path, 60).output == "-cpu max runner\n"
    assert device.fingerprint != QemuDevice(["echo", "-cpu", "cortex-a53"]).fingerprint


def test_the_host_runs_its_own_target_and_not_every_other(tmp_path):
    plan = make_shipment(tmp_path).plan
    assert isinstance(device_for(host_target(), plan), LocalDevice)
    assert "attach a device" in device_for(TARGETS["android-x86_64"], plan)
