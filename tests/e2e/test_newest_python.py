"""An installation in a Python for which ONNX Runtime has no wheel."""

import os

from uv import find_uv_bin

from ortsmith.base import processes
from ortsmith.base.cache import Cache
from ortsmith.base.package import PROJECT
from ortsmith.tools.environments import packages

CONFIG = "models: {langid: {path: models/langid.onnx, samples: models/langid.npz, optimize: portable}}"


def test_python_3_15_converts_in_a_stand_in(real_cache, tmp_path):
    (tmp_path / "python.yaml").write_text("dependencies: [python 3.15.* *_cp315]")
    prefix = tmp_path / "prefix"
    packages.install(tmp_path / "python.yaml", tmp_path / "no.lock", prefix, Cache.of_user().downloads / "conda")
    install = [find_uv_bin(), "pip", "install", "--python", prefix / "bin/python3.15"]
    processes.run([*install, "--constraints", "envs/dev.txt", "."], "Cannot install", cwd=PROJECT)
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def ortsmith(*arguments):
        command = [prefix / "bin/ortsmith", *arguments]
        return processes.run(command, "It failed", cwd=tmp_path, env=env | {"ORTSMITH_CACHE": str(real_cache)})

    ortsmith("init")
    (tmp_path / "config/config.yaml").write_text(CONFIG)
    ortsmith("run", "operators")
    listed = [line for line in ortsmith("operators", "models/langid.onnx").splitlines() if not line.startswith("#")]
    assert "com.microsoft;1;Tokenizer" in listed
    assert set(listed) <= set((tmp_path / "results/required_operators.config").read_text().splitlines())
