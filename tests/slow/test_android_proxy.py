"""An Android target that nothing runs, verified on a Linux build."""

import os

import pytest

from ortsmith.base.package import PROJECT
from support.conversions import model, save
from support.real import RealProject

pytestmark = pytest.mark.skipif("ORTSMITH_TEST_ANDROID_ROOT" not in os.environ, reason="needs an NDK")

ANDROID, LINUX = "android-arm64-v8a", "linux-aarch64"


def test_the_ci_profile_accepts_a_proxy_whose_build_a_linux_target_shares(real_cache, tmp_path):
    path = save(model("g (float[n, 4] x) => (float[n, 4] y) { y = Relu(x) }"), tmp_path / "m.onnx")
    project = RealProject.create(tmp_path / "project", real_cache, models={"m": str(path)}, targets=[ANDROID])
    project.run("--profile", PROJECT / "profiles/ci")
    verification = project.manifest(ANDROID).verification
    assert (verification.status, verification.proxy) == ("proxy", LINUX)

    project.configure(targets=[LINUX])
    assert "build_runtime" not in project.run("build")
