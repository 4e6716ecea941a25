"""Targets that need tools which CI lacks or cannot afford."""

import os

from benchmarks.workloads import VISION

from support.debian import unpack_packages
from support.precisions import write_models
from support.real import RealProject


def test_armv7_verifies_under_the_machines_qemu(real_cache, tmp_path, monkeypatch):
    qemu = unpack_packages(["qemu-user-static"], tmp_path / "qemu")
    monkeypatch.setenv("PATH", str(qemu / "usr/bin"), prepend=os.pathsep)
    models = VISION | write_models(tmp_path)
    project = RealProject.create(tmp_path / "project", real_cache, models=models, targets=["linux-armv7"])
    project.run()
    manifest = project.manifest("linux-armv7")
    assert (manifest.verification.status, manifest.verification.emulated) == ("passed", True)
    assert "GLIBC_2.34" in manifest.runtime.needs["libc.so.6"]
