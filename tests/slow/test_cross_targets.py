"""Targets that need tools which CI lacks or cannot afford."""

import os
import zipfile

import pytest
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


@pytest.mark.skipif("ORTSMITH_TEST_ANDROID_ROOT" not in os.environ, reason="needs an NDK and Android's C library")
def test_arm64_verifies_on_bionic_and_its_aar_follows_the_config(real_cache, tmp_path):
    settings = {"models": VISION, "targets": ["android-arm64-v8a"]}
    settings["android"] = {"system_root": os.environ["ORTSMITH_TEST_ANDROID_ROOT"]}
    project = RealProject.create(
        tmp_path, real_cache, build={"exceptions": False, "formats": ["shared", "aar"]}, **settings
    )
    project.run()
    assert project.manifest("android-arm64-v8a").verification.status == "passed"
    android = project.path / "results/android"
    with zipfile.ZipFile(android / "onnxruntime-android.aar") as aar:
        assert aar.read("jni/arm64-v8a/libonnxruntime.so") == project.library("android-arm64-v8a").read_bytes()
        jni = aar.read("jni/arm64-v8a/libonnxruntime4j_jni.so")
        assert "headers/onnxruntime_cxx_api.h" in aar.namelist()

    (android / "jniLibs/arm64-v8a/libonnxruntime4j_jni.so").unlink()
    project.run("build")
    assert (android / "jniLibs/arm64-v8a/libonnxruntime4j_jni.so").read_bytes() == jni

    project.configure(build={"exceptions": False})
    project.run("build")
    assert not android.exists()
