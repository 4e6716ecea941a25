"""Each command in the manual goes through its program's own parser. Without that program, its facts are checked."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from benchmarks.__main__ import parser as benchmarks_parser
from snakemake.cli import get_argument_parser
from uv import find_uv_bin

from ortsmith.base import processes
from ortsmith.base.package import PACKAGE, PROJECT
from ortsmith.cli.main import _parse, main
from ortsmith.cli.run import snakemake_arguments
from ortsmith.config.schema import Config
from ortsmith.config.targets import TARGETS
from support.snippets import each_snippet

SERVICE = PROJECT / "examples/language_service"
RUN_ON_A_BUILD = ("jq", "sha256sum", "llvm-symbolizer")
"""By `tests/e2e/test_snippets.py`."""
IN_THE_TUTORIAL = ("python3", "source", "cp", "cc", "./main")
"""`tests/e2e/test_packaging.py` runs that whole page."""


def snakemake(*arguments):
    parsed = get_argument_parser().parse_args(list(arguments))
    workflow = "".join(path.read_text() for path in (PROJECT / "Snakefile", *PROJECT.glob("workflow/rules/*.smk")))
    assert set(parsed.targets or ()) <= set(re.findall(r"(?m)^rule (\w+):", workflow))
    assert all(Path(profile, "config.yaml").is_file() for profile in parsed.profile or ())


def ortsmith(*arguments):
    _parse(list(arguments))
    if arguments[0] == "run":
        snakemake(*snakemake_arguments(arguments[1:]))


def uv(*arguments):
    processes.run([find_uv_bin(), *arguments, "--help"], "uv refuses it")
    assert all(Path(each).is_file() for each in arguments if each.startswith("envs/") or each.endswith(".toml"))


def pip(*arguments):
    uv("pip", *arguments)
    assert all(Path(each).is_file() for each in arguments if each.endswith(".txt"))


def python(option, module, *arguments):
    assert option == "-m"
    if module == "benchmarks":
        benchmarks_parser().parse_args(arguments)
    else:
        processes.run([sys.executable, "-m", module, *arguments, "--help"], "The module refuses it")


def pytest_(*paths):
    assert all(Path(path).exists() for path in paths)


def npm(*arguments):
    assert arguments == ("install", "--save-exact", f"onnxruntime-web@{Config().onnxruntime}")


def uvicorn(application):
    module, name = application.split(":")
    assert re.search(rf"(?m)^{name} = ", Path(f"{module}.py").read_text())


def curl(address, *options):
    source = (SERVICE / "api.py").read_text()
    assert f'@app.post("/{address.partition("/")[2]}")' in source
    fields = json.loads(options[options.index("-d") + 1])
    assert fields and all(f"    {name}: " in source.partition("class Question")[2] for name in fields)


def xcodebuild(*arguments):
    frameworks = {f"results/{name}/lib/{Path(target.library).parent}" for name, target in TARGETS.items()}
    given = {each for each in arguments if each.startswith("results/")}
    assert given and given <= frameworks


def export(assignment):
    name = assignment.partition("=")[0]
    assert f'"{name}"' in (PACKAGE / "base/cache.py").read_text()


CHECKS = {
    each.__name__.rstrip("_"): each
    for each in (snakemake, ortsmith, uv, pip, python, pytest_, npm, uvicorn, curl, xcodebuild, export)
}


@each_snippet("sh", "console")
def test_every_command_is_understood(snippet, monkeypatch):
    monkeypatch.chdir(PROJECT)
    if snippet.language == "sh":
        subprocess.run(["bash", "-n"], input=snippet.text, text=True, check=True)
    assert snippet.commands
    for command in snippet.commands:
        program, *arguments = command[command[0] == "./bootstrap" :]
        if program == "cd" and arguments[0].startswith("examples/"):
            monkeypatch.chdir(arguments[0])
        elif program in IN_THE_TUTORIAL and snippet.where.startswith("docs/tutorial.md:"):
            continue
        elif program not in ("cd", "mkdir", *RUN_ON_A_BUILD):
            check = CHECKS.get(Path(program).name) or pytest.fail(f"Add a check for `{program}`.")
            check(*arguments)


@each_snippet("sh", having="ortsmith cache")
def test_the_cache_commands_run(snippet, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("ORTSMITH_CACHE", str(tmp_path))
    (tmp_path / "builds/runtimes").mkdir(parents=True)
    (runtime := tmp_path / "builds/runtimes" / f"{'a' * 20}.tar").write_text("a runtime")
    assert {main(command[1:]) for command in snippet.commands} == {0}
    assert "Would free" in capsys.readouterr().out
    assert not runtime.exists()
