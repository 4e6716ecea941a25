"""The manual's programs, run on real builds. Its C and CMake blocks are with the builds that they need."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from elftools.elf.elffile import ELFFile

from ortsmith.base import files
from ortsmith.base.package import PROJECT
from ortsmith.tools.environments.conda import ensure_environment
from ortsmith.tools.environments.node import Node
from support.conversions import converted
from support.real import HOST
from support.snippets import each_snippet


def output_of(command, project, text=None, **variables):
    environment = os.environ | {"ORTSMITH_CACHE": str(project.cache), "ORT_DISABLE_TELEMETRY": "1"} | variables
    done = subprocess.run(command, cwd=project.path, env=environment, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@each_snippet("python")
def test_python_runs_in_a_built_project(snippet, both_targets, tmp_path):
    project = both_targets
    if "onnxruntime.InferenceSession" in snippet.text:  # the slow suite has our wheel, and this one is the stock wheel
        project = replace(project, path=tmp_path)
        portable = converted(tmp_path, PROJECT / "models/langid.onnx", optimize="portable").files.ort(HOST)
        files.copy(portable, tmp_path / f"results/{HOST}/models/langid.ort")
    output_of([sys.executable, "-c", snippet.text], project)


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
@each_snippet("sh", having="jq ")
def test_jq_checks_a_shipped_folder(snippet, default_project):
    output = output_of(["bash", "-e", "-o", "pipefail", "-c", snippet.text], default_project)
    assert output.count(": OK\n") == len(default_project.manifest().files)


@each_snippet("sh", having="llvm-symbolizer ")
def test_the_symbols_name_a_function(snippet, default_project):
    path = f"{ensure_environment('toolchain', default_project.plan.cache) / 'bin'}:{os.environ['PATH']}"
    with default_project.library().open("rb") as file:
        (entry,) = ELFFile(file).get_section_by_name(".dynsym").get_symbol_by_name("OrtGetApiBase")
    script = re.sub(r"0x\w+", hex(entry["st_value"]), snippet.text)
    assert output_of(["bash", "-e", "-c", script], default_project, PATH=path).startswith("OrtGetApiBase")


@each_snippet("js")
def test_javascript_is_a_module(snippet, default_project):
    """The slow suite runs it in a browser."""
    node = Node.find(default_project.plan.cache).program
    output_of([node, "--check", "--input-type=module"], default_project, snippet.text)
