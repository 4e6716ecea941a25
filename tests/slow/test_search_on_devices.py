"""`optimize: auto` for a target with a device of its own, and for one that is only emulated."""

import os

from ortsmith.plan.choices import Choices
from support.board import Image
from support.conversions import save
from support.networks import TOLERANCE, dense, save_samples
from support.real import HOST, RealProject

ARM = "linux-aarch64"


def test_devices_time_and_emulators_only_judge(real_cache, tmp_path, monkeypatch):
    folder = tmp_path / "project"
    project = RealProject.create(folder, real_cache)
    save_samples(folder / "samples", source := dense(512), rows=16)
    save(source, folder / "m.onnx")
    tuned = {"path": "m.onnx", "samples": "samples", "tolerance": TOLERANCE, "optimize": "auto"}
    models = {"langid": project.settings["models"]["langid"], "m": tuned}
    project.configure(models=models, targets=[HOST, ARM], devices={"pi": {"ssh": "board"}}, benchmark={"threads": 1})
    for name in ("image", "board"):
        (tmp_path / name).mkdir()
    with Image.download(tmp_path / "image").boot(tmp_path / "board") as board:
        monkeypatch.setenv("PATH", str(board.bin), prepend=os.pathsep)
        output = project.run(project.results.report_stamp)

    choices = Choices.read(folder / "optimize-choices/m.json").targets
    assert choices[HOST].timed_on.startswith("pi ") and choices[HOST].judged_on == "pi"
    assert not choices[HOST].host_timings
    assert choices[ARM].timed_on.startswith("local ") and "qemu" in choices[ARM].judged_on
    assert output.count("rests on host timings") == 1
    for target, choice in choices.items():
        manifest = project.manifest(target)
        assert manifest.verification.status == "passed" and manifest.models["m"].steps == choice.steps != ()
