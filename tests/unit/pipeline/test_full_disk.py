"""What a job says when a disk is full, whoever noticed it."""

import subprocess
import sys

import pytest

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
