"""The programs in a shipped folder's README, on the real library. Java's are in `test_java.py`."""

import shutil
import subprocess

import pytest

from ortsmith.base import archives, processes
from ortsmith.base.cache import Cache
from ortsmith.config.schema import Config
from ortsmith.tools.environments.node import COMMON, PACKAGE, Node, fetch_package
from support.readmes import awkward_usage
from support.real import HOST
from support.snippets import programs_in

PRINTED = [
    "output_label: 6 values\noutput_probability: 6 values\n",
    "target_label: 214 values\n",
    "output: 1 values\nstateN: 256 values\n",
]


@pytest.mark.skipif(not (shutil.which("c++") and shutil.which("pkg-config")), reason="needs c++ and pkg-config")
@pytest.mark.parametrize(("language", "compiler"), [("c", "cc main.c"), ("cpp", "c++ -std=c++17 main.cc")])
def test_each_models_program_runs_by_the_readmes_commands(default_project, tmp_path, language, compiler):
    folder = shutil.copytree(default_project.path / "results" / HOST, tmp_path / "moved", symlinks=True)
    (commands,) = programs_in(folder / "README.md", "sh")
    assert compiler in (folder / "README.md").read_text()
    printed = []
    for program in programs_in(folder / "README.md", language):
        (folder / compiler.split()[-1]).write_text(program)
        script = commands.replace("cc main.c", f"{compiler} -Wall -Werror")
        printed.append(subprocess.check_output(["sh", "-ec", script], cwd=folder, text=True))
    assert sorted(printed) == sorted(PRINTED)


def test_the_javascript_program_runs_on_the_stock_package(tmp_path):
    cache = Cache.of_user()
    node, modules = Node.find(cache), tmp_path / "node_modules"
    for package in (PACKAGE, COMMON):
        archives.unpack(fetch_package(Config().onnxruntime, node, cache, package), modules / package, package, strip=1)
    (tmp_path / "lib").symlink_to(modules / PACKAGE / "dist")
    # Node has no page, and the package keeps its entry for browsers from it.
    program = awkward_usage(tmp_path).program("js").replace('"onnxruntime-web/wasm"', '"onnxruntime-web"')
    (tmp_path / "main.mjs").write_text(f"const location = import.meta.url;\n{program}")
    printed = processes.run([node.program, "main.mjs"], "The program fails", cwd=tmp_path)
    assert printed == "a: 6 values\nb: 1 values\nc: 1 values\nd: 1 values\n"
