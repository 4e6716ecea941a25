"""The plugin that keeps CI from passing by skipping."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
STRICT = ("-p", "support.no_skips")
SKIPS = {
    "mark": "@pytest.mark.skipif(True, reason='no tool')\ndef test_it(): pass",
    "body": "def test_it(): pytest.skip('no tool')",
    "fixture": "@pytest.fixture\ndef tool(): pytest.skip('no tool')\ndef test_it(tool): pass",
    "module": "pytest.skip('no tool', allow_module_level=True)",
    "import": "pytest.importorskip('no_such_module', reason='no tool')",
    "xfail": "@pytest.mark.xfail(run=False, reason='no tool')\ndef test_it(): pass",
}


def run_pytest(folder, modules, *options):
    for name, text in (modules | {"passing": "def test_it(): pass"}).items():
        (folder / f"test_{name}.py").write_text(f"import pytest\n{text}\n")
    env = os.environ | {"PYTHONPATH": str(TESTS), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", *options]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


@pytest.mark.parametrize("kind", SKIPS)
def test_a_skip_fails_the_run_and_keeps_its_reason(tmp_path, kind):
    done = run_pytest(tmp_path, {kind: SKIPS[kind]}, *STRICT)
    assert done.returncode in (pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.INTERRUPTED), done.stdout
    assert "No test may be skipped in this run:" in done.stdout
    assert "no tool" in done.stdout and f"test_{kind}.py" in done.stdout


def test_a_run_without_skips_passes(tmp_path):
    assert run_pytest(tmp_path, {}, *STRICT).returncode == 0


def test_without_the_plugin_the_same_tests_only_skip(tmp_path):
    done = run_pytest(tmp_path, SKIPS)
    assert done.returncode == 0
    assert "1 passed, 5 skipped, 1 xfailed" in done.stdout
