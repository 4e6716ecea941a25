"""The Slurm profile, on a real one-node cluster with no network."""

import json
import shutil
import sys

import pytest

from ortsmith.cli.main import main
from support.slurm import Slurm

RUN = [sys.executable, "-m", "ortsmith.cli.main", "run", "--profile", "slurm"]


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    return Slurm.download(tmp_path_factory.mktemp("slurm"))


def test_the_default_workflow_completes(slurm, default_project, tmp_path):
    main(["init", str(tmp_path)])
    shutil.copy(default_project.path / "config/config.yaml", tmp_path / "config")
    outcome = slurm.run(RUN, tmp_path, {"ORTSMITH_CACHE": str(default_project.plan.cache.root)})
    assert outcome.returncode == 0, outcome.output

    plan = default_project.plan
    submitted = {folder.name for folder in (tmp_path / ".snakemake/slurm_logs").iterdir()}
    assert submitted == {"rule_convert_model", "rule_verify_target", "rule_benchmark_target"}
    assert [job["JobState"] for job in outcome.jobs] == ["COMPLETED"] * (len(plan.models) + 2 * len(plan.targets))
    assert all("mem=4000M" in job["Tres"] and job["TimeLimit"] == "30" for job in outcome.jobs)
    for target in plan.targets:
        manifest = json.loads((tmp_path / "results" / target / "manifest.json").read_text())
        assert manifest["verification"]["status"] == "passed"
    assert (tmp_path / "results/report.html").exists()
