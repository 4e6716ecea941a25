"""A key covers all the code that its result depends on."""

import json
import shutil
import subprocess
import sys

import grimp
import pytest

from ortsmith.base.package import PACKAGE, PROJECT, code_files

# Converts the example model, and prints every file of the package that this opened or imported.
TRACED = """
import json, sys
from pathlib import Path
from ortsmith.config.load import load_config
from ortsmith.pipeline.planning import make_plan
plan = make_plan(load_config([], {"models": {"m": {"path": sys.argv[1], "optimize": {"opset": 19}}}})).model_dump_json()
for name in [name for name in sys.modules if name.startswith("ortsmith")]:
    del sys.modules[name]
opened = set()
sys.addaudithook(lambda event, arguments: event == "open" and opened.add(str(arguments[0])))
from ortsmith.pipeline.job import Job
from ortsmith.plan.plan import Plan
from ortsmith.pipeline.stages.convert import convert
plan = Plan.model_validate_json(plan)
convert(Job(plan, plan.models["m"].id, 1, Path("done")))
print(json.dumps([*opened, *(module.__file__ for name, module in sys.modules.items() if name.startswith("ortsmith"))]))
"""
KEYS = """
import json, sys
from ortsmith.config.load import load_config
from ortsmith.pipeline.planning import make_plan
plan = make_plan(load_config([], {"models": {"m": sys.argv[1]}}))
keys = {"model": plan.models["m"].key, "runtime": str(plan.targets), "source": plan.source.key}
print(json.dumps(keys | {"all": plan.key}))
"""


def file_of(module):
    path = module.removeprefix("ortsmith").replace(".", "/")
    return f"{path}/__init__.py"[1:] if (PACKAGE / path[1:]).is_dir() else f"{path[1:]}.py"


def test_every_import_that_a_parser_finds_is_followed():
    graph = grimp.build_graph("ortsmith", cache_dir=None)
    for module in graph.modules:
        assert set(map(file_of, graph.find_upstream_modules(module))) <= set(code_files(module)), module


def test_every_file_belongs_to_some_module():
    modules = grimp.build_graph("ortsmith", cache_dir=None).modules
    assert set(code_files(*sorted(modules))) == set(code_files())


def test_a_conversion_reads_no_file_outside_its_key(tmp_path):
    command = [sys.executable, "-c", TRACED, PROJECT / "models/langid.onnx"]
    paths = json.loads(subprocess.check_output(command, cwd=tmp_path))
    used = {
        path.removeprefix(f"{PACKAGE}/")
        for path in paths
        if path.startswith(f"{PACKAGE}/") and "__pycache__" not in path
    }
    assert len(used) > 40
    assert used <= set(code_files("ortsmith.pipeline.stages.convert"))


@pytest.mark.parametrize(
    ("name", "changed"),
    [
        ("buildpy.py", {"runtime"}),
        ("optimize.py", {"model", "runtime", "source"}),
        ("checks.h", {"runtime"}),
        ("winograd.inc", {"runtime"}),
        ("values.h", {"runtime"}),
        ("debian.toml", {"runtime", "source"}),
        ("page.css", set()),
    ],
)
def test_an_edit_changes_the_keys_that_depend_on_it(tmp_path, name, changed):
    shutil.copytree(PACKAGE, tmp_path / "workflow/ortsmith")
    (tmp_path / "envs").symlink_to(PROJECT / "envs")

    def keys():
        command = [sys.executable, "-c", KEYS, PROJECT / "models/langid.onnx"]
        return json.loads(subprocess.check_output(command, cwd=tmp_path / "workflow"))

    before = keys()
    (path,) = (tmp_path / "workflow").rglob(name)
    path.write_text(path.read_text() + "\n")
    assert {name for name, key in keys().items() if key != before[name]} == changed | {"all"}
