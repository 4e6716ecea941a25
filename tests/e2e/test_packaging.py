"""What users take away: the wheel, the tutorial, and the example for GitHub Actions."""

import os
import shlex
import shutil
import subprocess
import sys
import zipfile

import pytest
from uv import find_uv_bin

from ortsmith.base import processes
from ortsmith.base.cache import Cache
from ortsmith.base.keys import tree_digests
from ortsmith.base.package import PACKAGE, PROJECT
from ortsmith.tools.environments import packages
from support.snippets import SNIPPETS, programs_in


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    command = [find_uv_bin(), "build", "--wheel", "--python", sys.executable, "--out-dir", folder, PROJECT]
    processes.run(command, "Cannot build the wheel")
    (built,) = folder.glob("*.whl")
    return built


def test_the_wheel_holds_the_whole_workflow(wheel):
    with zipfile.ZipFile(wheel) as archive:
        held = set(archive.namelist())
    folders = ("workflow/rules", "envs", "profiles", "config", "models")
    wanted = {f"ortsmith/project/{folder}/{name}" for folder in folders for name in tree_digests(PROJECT / folder)}
    wanted |= {"ortsmith/project/Snakefile", *(f"ortsmith/{name}" for name in tree_digests(PACKAGE))}
    assert not wanted - held
    assert any(name.endswith("licenses/LICENSE") for name in held)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_tutorial_leads_from_a_model_to_a_running_program(wheel, default_project, tmp_path):
    """To spare CI, uv stands in for pip, and the cache has the default project's objects."""
    *before, last = (each.text for each in SNIPPETS if each.where.startswith("docs/tutorial.md:"))
    shutil.copy(PROJECT / "models/langid.onnx", tmp_path / "my_model.onnx")
    uv_cache = processes.run([find_uv_bin(), "cache", "dir"], "uv names no cache").strip()
    variables = {"HOME": str(tmp_path), "ORTSMITH_CACHE": str(default_project.cache), "UV_CACHE_DIR": uv_cache}
    install = shlex.join([find_uv_bin(), "pip", "install", "--quiet", str(wheel), "-c", "envs/dev.txt"])

    def follow(script, folder):
        options = {"cwd": folder, "env": os.environ | variables, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(["bash", "-ec", script], text=True, **options)
        assert done.returncode == 0, done.stdout
        return done.stdout.splitlines()

    printed = follow("".join([f'pip() {{ [ "$*" = "install ." ] && {install}; }}\n', *before]), PROJECT)
    assert any(str(tmp_path / "ortsmith-env") in line for line in printed), "the installed workflow must be the one run"
    assert len(printed) <= 40 and printed[-1] == "Report: results/report.html"
    app = tmp_path / "my-runtime/app"
    (program,) = programs_in(app / "README.md", "c")
    (app / "main.c").write_text(program)
    assert [line.partition(":")[0] for line in follow(last, app)] == ["output_label", "output_probability"]


def test_actionlint_accepts_the_github_example(tmp_path):
    (tmp_path / "linters.yaml").write_text("dependencies: [actionlint 1.7.*]")
    downloads = Cache.of_user().downloads / "conda"
    packages.install(tmp_path / "linters.yaml", tmp_path / "no.lock", tmp_path / "prefix", downloads)
    example = PROJECT / "examples/github-actions.yml"
    assert processes.run([tmp_path / "prefix/bin/actionlint", example], "actionlint refuses the example") == ""
