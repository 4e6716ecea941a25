"""The Slurm profile, on a real one-node cluster with no network."""

import json
import re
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
    env = {"ORTSMITH_CACHE": str(default_project.plan.cache.root)}
    outcome = slurm.run(RUN, tmp_path, env)
    assert outcome.returncode == 0, outcome.output

    plan = default_project.plan
    submitted = set(re.findall(r"slurm_logs/rule_(\w+)", outcome.output))
    assert submitted == {"convert_model", "verify_target", "benchmark_target"}
    assert [job["JobState"] for job in outcome.jobs] == ["COMPLETED"] * (len(plan.models) + 2 * len(plan.targets))
    assert all("mem=4000M" in job["Tres"] and job["TimeLimit"] == "30" for job in outcome.jobs)
    for target in plan.targets:
        manifest = json.loads((tmp_path / "results" / target / "manifest.json").read_text())
        assert manifest["verification"]["status"] == "passed"
    assert (tmp_path / "results/report.html").exists()

    # The warm cache spared the build, so ask for its job by name. On the node, it too finds the stored runtime.
    (restored,) = tmp_path.glob("results/.work/runtimes/*/*.restored")
    outcome = slurm.run([*RUN, restored.relative_to(tmp_path).with_suffix(".built")], tmp_path, env)
    assert outcome.returncode == 0, outcome.output
    assert [(job["JobState"], job["ProcCnt"], job["TimeLimit"]) for job in outcome.jobs] == [("COMPLETED", "8", "90")]
