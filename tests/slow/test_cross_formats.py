"""The static library and wheels for another processor and other Pythons."""

import pytest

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
