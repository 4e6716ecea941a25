"""Runs that are cut short, and the plain run after each. The runtimes are stand-ins."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

from ortsmith.base import files
from support.workspaces import HOST, Workspace

STAGES = ("convert", "publish", "merge", "restore", "ship", "verify", "benchmark", "report")


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.put_model("m")
    return workspace


@contextmanager
def frozen_at(workspace, stage):
    """Starts a run and stops a stage's worker once it has opened its log. Yields Snakemake and the worker."""
    options = {"cwd": workspace.folder, "env": workspace.environment, "start_new_session": True}
    # Tests that run in a shell's background would pass on its deafness to Ctrl-C.
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(workspace.command(), **options) as run:
        try:
            while not (worker := working_on(run, stage)):
                assert run.poll() is None, f"the run ended before {stage}"
                time.sleep(0.002)
            worker.suspend()
            yield run, worker
        finally:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)


def working_on(run, stage):
    with suppress(psutil.Error):
        for process in psutil.Process(run.pid).children(recursive=True):
            is_worker = process.cmdline()[3:6:2] == ["ortsmith.pipeline.worker", stage]
            if is_worker and any("/results/logs/" in file.path for file in process.open_files()):
                return process
    return None


def assert_recovers(workspace):
    workspace.build("all")
    assert '"status": "passed"' in (workspace.results / HOST / "manifest.json").read_text()
    assert (workspace.results / "report.html").exists()
    assert not list(workspace.results.rglob(".partial-*"))


@pytest.mark.parametrize("stage", STAGES)
def test_kill_9_at_each_stage(workspace, stage):
    workspace.seed()
    with frozen_at(workspace, stage):
        # As a kill in the middle of a write leaves it.
        files.write_text(workspace.results / ".work/drafts/0/models/.partial-0.ort", "half")
    assert_recovers(workspace)


def test_ctrl_c(workspace):
    workspace.seed()
    with frozen_at(workspace, "ship") as (run, worker):
        os.killpg(run.pid, signal.SIGINT)
        worker.resume()
        assert run.wait(60) != 0
    assert_recovers(workspace)


def test_a_second_run_is_refused_but_a_dry_run_is_not(workspace):
    workspace.seed()
    with frozen_at(workspace, "ship") as (run, worker):
        assert "another run is using" in workspace.run(succeeds=False)
        workspace.run("-n")
        worker.resume()
        assert run.wait(120) == 0
    assert "Nothing to be done" in workspace.run()


def test_a_run_waits_for_the_jobs_of_a_killed_snakemake(workspace):
    workspace.seed()
    with frozen_at(workspace, "convert") as (run, worker):
        run.kill()
        run.wait()
        options = {"cwd": workspace.folder, "env": workspace.environment, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(workspace.command(), **options) as second:
            waited = any("Waiting for the jobs of an earlier run" in line for line in second.stderr)
            worker.kill()
            second.communicate()
        assert waited
        assert second.returncode == 0
    assert_recovers(workspace)


def test_a_model_saved_during_the_run_is_not_filed_under_its_old_key(workspace):
    workspace.seed()
    with frozen_at(workspace, "convert") as (run, worker):
        workspace.put_model("m", weight=2)
        worker.resume()
        assert run.wait(120) != 0
    workspace.put_model("m")
    assert_recovers(workspace)


@pytest.mark.parametrize("pages", [2, 14, 26])
def test_a_full_disk(workspace, pages):
    workspace.seed()
    workspace.results.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={pages * 4}k", "tmpfs", workspace.results]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small file system needs root")
    try:
        output = workspace.run(succeeds=False)
        assert "No space left on device" in output
        assert len(output) < 20_000
        subprocess.run(["mount", "-o", "remount,size=20m", workspace.results], check=True)
        assert_recovers(workspace)
    finally:
        subprocess.run(["umount", workspace.results], check=True)
