"""The smallest library: every trim, portable models and no exceptions."""

import re
import signal
from pathlib import Path

import pytest
from benchmarks.project import portable
from benchmarks.workloads import VISION

from ortsmith.cli.main import main
from support.real import HOST, RealProject
from support.trimmed import error_codes, run_c

MISUSE = Path(__file__).parents[1] / "support/misuse.c"
NOT_IMPLEMENTED = 9


@pytest.fixture(scope="module")
def project(real_cache, tmp_path_factory):
    build = {"exceptions": False, "trim": "all"}
    project = RealProject.create(tmp_path_factory.mktemp("trim"), real_cache, models=portable(VISION), build=build)
    project.run()
    return project


def test_it_verifies_at_about_a_third_of_upstreams_size(project):
    manifest = project.manifest()
    assert manifest.verification.status == "passed" and set(manifest.runtime.edits.values()) == {"applied"}
    assert project.library().stat().st_size < 488_000  # docs/benchmarks.md has the figures


def test_profiling_is_refused(project, tmp_path):
    calls = {"EnableProfiling": 'options, "p"', "DisableProfiling": "options"}
    assert error_codes(project, tmp_path, calls) == {"EnableProfiling": NOT_IMPLEMENTED, "DisableProfiling": 0}


def test_a_code_is_turned_back_into_its_message(project, tmp_path, capsys):
    shipped = project.path / "results" / HOST
    aborted = run_c(project, MISUSE, tmp_path, shipped / "models/magika.ort", "bytes", "target_label", "1", "-1")
    assert aborted.returncode == -signal.SIGABRT and re.search(r"\[E\w{8}\]", aborted.stderr)
    message = "must be >= 0"
    assert message not in aborted.stderr
    assert main(["decode", str(shipped), aborted.stderr]) == 0
    assert message in capsys.readouterr().out
