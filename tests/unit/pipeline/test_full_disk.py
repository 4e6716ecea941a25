"""What a job says when a disk is full, whoever noticed it."""

import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from ortsmith.base import seals
from ortsmith.pipeline.job import store_plan
from support.conversions import model, plan_of

WORKER = """
import sys
from ortsmith.base import processes
from ortsmith.pipeline import worker
from ortsmith.pipeline.stages import fetch

FILL = "open('/dev/full', 'wb', 0).write(b'x')"

def environment(job):
    {}

fetch.environment = environment
sys.exit(worker.main())
"""


@pytest.mark.parametrize(
    "work",
    [
        "exec(FILL)",
        "processes.run([sys.executable, '-c', FILL], 'Check the network')",
        "raise RuntimeError('write failed: No space left on device')",
    ],
)
def test_it_is_one_line_that_blames_nothing_else(tmp_path, monkeypatch, work):
    monkeypatch.chdir(tmp_path)
    plan = plan_of(tmp_path, {"m": model("g (float[1] x) => (float[1] y) { y = Abs(x) }")})
    command = [sys.executable, "-c", WORKER.format(work), store_plan(plan), "environment", "done", "log"]
    done = subprocess.run(command, capture_output=True, text=True)
    message, log = done.stderr.strip().splitlines()
    assert (done.returncode, log) == (1, "Log: log")
    assert message.startswith("error: No space left on device.") and "network" not in message
    assert f"MB in {plan.cache.root} (ORTSMITH_CACHE)" in message


@pytest.mark.parametrize("fill", [lambda folder: (folder / "a").touch(), lambda folder: (folder / "a").read_text()])
def test_a_folder_made_on_a_full_disk_is_made_again(tmp_path, monkeypatch, fill):
    with monkeypatch.context() as full, pytest.raises(OSError, match="No space left"):
        full.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2 * 10**6))
        seals.ensure_folder(tmp_path / "cmake", fill)
    folder = seals.ensure_folder(tmp_path / "cmake", lambda folder: (folder / "a").write_text("whole"))
    assert (folder / "a").read_text() == "whole"
