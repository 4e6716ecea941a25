"""The workflow as a Snakemake module, run for real."""

import sys
import tarfile

from ortsmith.base import processes
from ortsmith.base.package import PROJECT
from ortsmith.cli.main import main


def test_the_example_bundles_a_verified_runtime(default_project, tmp_path, monkeypatch):
    monkeypatch.setenv("ORTSMITH_CACHE", str(default_project.plan.cache.root))
    main(["init", str(tmp_path)])
    command = [sys.executable, "-m", "snakemake", "--cores", "2", "-s", PROJECT / "examples/module/Snakefile"]
    processes.run(command, "The example failed", cwd=tmp_path)
    (target,) = default_project.plan.targets
    with tarfile.open(tmp_path / "bundle.tar.gz") as bundle:
        assert f"{target}/lib/libonnxruntime.so" in bundle.getnames()
        assert b'"status": "passed"' in bundle.extractfile(f"{target}/manifest.json").read()
