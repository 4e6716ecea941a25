"""The README's programs, as far as they run without a build. `tests/e2e/test_readme.py` runs them on one."""

import ast
import contextlib
import shutil
import subprocess

import numpy as np
import onnxruntime
import pytest

from ortsmith.base import files
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import file_digest
from ortsmith.formats.readme.programs import c_string
from ortsmith.models.cases.values import write_values
from ortsmith.pipeline.stages.verify import verify
from support.readmes import AWKWARD, awkward_usage
from support.shipments import make_shipment


@pytest.fixture(scope="module")
def usage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shipped")
    with contextlib.chdir(folder):
        yield awkward_usage(folder)


def test_names_types_and_shapes_are_the_files_own(usage):
    declared = [(each.name, each.type, each.shape) for each in usage.interface.inputs]
    assert declared == [
        (AWKWARD, "float32", "[batch, 2]"),
        ("rate", "int64", "[]"),
        ("text", "string", "[?]"),
        ("flag", "bool", "[1]"),
    ]
    assert [each.name for each in usage.interface.outputs] == ["a", "b", "c", "d"]


def test_the_python_program_runs_with_a_rate_but_no_data_of_the_samples(usage, capsys):
    program = usage.program("python")
    exec(program, {"onnxruntime": onnxruntime})
    assert capsys.readouterr().out == "a: [[0. 0.]\n [0. 0.]\n [0. 0.]]\nb: 16000\nc: ['your text']\nd: [ True]\n"
    assert "```" not in [line[:3] for line in program.splitlines()]
    assert AWKWARD in [node.value for node in ast.walk(ast.parse(program)) if isinstance(node, ast.Constant)]


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_any_name_stays_text_in_c(tmp_path):
    (tmp_path / "a.c").write_text(f"#include <stdio.h>\nint main() {{ fputs({c_string(AWKWARD)}, stdout); }}")
    subprocess.run(["cc", "-std=c11", "-Werror", "a.c"], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "a.out"]) == AWKWARD.encode()


def test_the_verdict_follows_verification_and_the_manifest_has_its_digest(tmp_path):
    shipment = make_shipment(tmp_path, names=("good", "b*d"))
    readme = shipment.shipped.readme
    files.write_text(readme, "# Title\n\n## Using this folder\n")
    shipment.ship()
    verify(shipment.job("verify"))
    passed = readme.read_text()
    assert "**Verdict: passed.**" in passed and passed.endswith("- `b*d`: passed.\n\n## Using this folder\n")
    verify(shipment.job("verify"))
    assert readme.read_text() == passed

    write_values(shipment.shipped.model("m1"), {"y": np.array([[9, 9]], np.float32)})
    shipment.ship()
    with pytest.raises(OrtsmithError):
        verify(shipment.job("verify"))
    assert "**Verdict: failed.** Do not ship" in readme.read_text() and "- `b*d`: failed." in readme.read_text()
    assert shipment.manifest.files["README.md"] == file_digest(readme)
