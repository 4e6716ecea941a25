import subprocess
import sys

from ortsmith.base.package import PROJECT


def test_the_module_plans_with_the_settings_it_is_given(tmp_path, monkeypatch):
    monkeypatch.setenv("ORTSMITH_CACHE", str(tmp_path / "cache"))
    (tmp_path / "outer.yaml").write_text(f"ortsmith: {{models: {{given: '{PROJECT}/models/langid.onnx'}}}}\nother: 1")
    command = [sys.executable, "-m", "snakemake", "-n", "-s", PROJECT / "examples/module/Snakefile"]
    done = subprocess.run([*command, "--configfile", "outer.yaml"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "models/given.ort" in done.stdout
    assert "bundle.tar.gz" in done.stdout
