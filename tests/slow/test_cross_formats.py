"""The static library and wheels for another processor, other Pythons, and custom operators."""

import pytest

from support.conversions import save
from support.custom import SOURCE, clipping_model
from support.real import RealProject


@pytest.mark.parametrize(
    ("target", "python", "device"),
    [("linux-aarch64", "3.13", "qemu"), ("linux-x86_64", "3.10", "local")],
)
def test_they_run_the_default_models(real_cache, tmp_path, target, python, device):
    build = {"formats": ["static", "wheel"], "python_versions": [python]}
    project = RealProject.create(tmp_path, real_cache, targets=[target], build=build)
    project.run()
    archive, wheel = project.manifest(target).verification.formats.items()
    assert archive[0] == "lib/libonnxruntime.a"
    assert wheel[0].endswith(f"-cp{python.replace('.', '')}-manylinux_2_28_{target.removeprefix('linux-')}.whl")
    for _, verification in (archive, wheel):
        assert (verification.status, verification.device, len(verification.models)) == ("passed", device, 3)
    assert not project.library(target).exists()


def test_they_load_custom_operators(real_cache, tmp_path):
    save(clipping_model(), tmp_path / "clip.onnx")
    settings = {"models": {"clip": "clip.onnx"}, "custom_operators": {"ops": {"source": str(SOURCE)}}}
    project = RealProject.create(tmp_path, real_cache, build={"formats": ["static", "wheel"]}, **settings)
    project.run("verify")
    assert [each.status for each in project.manifest().verification.formats.values()] == ["passed", "passed"]
