"""The Slurm profile, on a real one-node cluster with no network."""

import json
import re
import shutil
import sys

import pytest

from ortsmith.cli.main import main
from support.conversions import model, save
from support.real import RealProject
from support.slurm import Slurm
from support.workspaces import logged_since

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
    submitted = set(re.findall(r"slurm_logs/rule_(\w+)", logged_since(set(), tmp_path)))
    assert "Converted 3 models in " in outcome.output
    assert submitted == {"convert_model", "verify_target", "benchmark_target"}
    assert [job["JobState"] for job in outcome.jobs] == ["COMPLETED"] * (len(plan.models) + 2 * len(plan.targets))
    assert all("mem=4000M" in job["Tres"] and job["TimeLimit"] == "30" for job in outcome.jobs)
    for target in plan.targets:
        manifest = json.loads((tmp_path / "results" / target / "manifest.json").read_text())
        assert manifest["verification"]["status"] == "passed"
    assert (tmp_path / "results/report.html").exists()


def test_a_new_operator_is_compiled_and_linked_on_the_node(slurm, default_project, tmp_path):
    models = default_project.settings["models"] | {"eye": "eye.onnx"}
    project = RealProject.create(tmp_path, default_project.cache, models=models)
    save(model("g (float[3,3] x) => (float[3,3] y) { y = EyeLike(x) }"), tmp_path / "eye.onnx")
    forget_eye_like(project.cache)
    project.run("operators")  # here, which spares a round of waiting for Slurm
    command = [*RUN, "verify", "--slurm-keep-successful-logs"]
    outcome = slurm.run(command, tmp_path, {"ORTSMITH_CACHE": str(project.cache)})
    assert outcome.returncode == 0, outcome.output

    # Slurm writes this file for the job that it ran, whose messages reach the terminal.
    (log,) = tmp_path.glob(".snakemake/slurm_logs/rule_build_runtime/**/*.log")
    assert re.search(r"compiled [1-9] objects, and linked \d+", outcome.output), outcome.output
    (job,) = (job for job in outcome.jobs if job["JobId"] == log.stem)
    assert (job["JobState"], job["NodeList"], job["ProcCnt"], job["TimeLimit"]) == ("COMPLETED", "node", "8", "90")
    verification = project.manifest().verification
    assert (verification.status, set(verification.models)) == ("passed", set(models))


def forget_eye_like(cache):
    """A cache that is kept between runs of the tests has the operator's object, and the finished runtime."""
    for path in cache.glob("builds/objects/*/objects/eye_like-*.json"):
        path.unlink()
    for path in cache.glob("builds/runtimes/*.tar"):
        if b"EyeLike" in path.read_bytes():
            path.unlink()
