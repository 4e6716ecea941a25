"""The manual's blocks that need no build, and that no block goes unchecked."""

import re
import textwrap
from pathlib import Path

import pytest
import yaml

from ortsmith.base.package import PROJECT
from ortsmith.config.load import load_config
from ortsmith.config.schema import Config
from ortsmith.config.targets import TARGETS
from ortsmith.plan.manifest import ShippedFolder
from ortsmith.plan.operators.parse import parse_operators
from ortsmith.tools.sources.upstream import ADDRESS
from support.snippets import PAGES, SNIPPETS, each_snippet, snippets_in

MODEL = "models:\n  model:\n    path: model.onnx\n    samples: samples\n    tolerance: {min_cosine: 0.99}\n"
PLACEHOLDERS = {'"..."': "a" * 64, '"<the SHA-1 from the error>"': "a" * 40}


def test_ci_checks_every_block():
    """A test that takes only some blocks of a language, by `having`, does not count."""
    tests = (path for suite in ("unit", "workflow", "e2e") for path in (PROJECT / "tests" / suite).rglob("test_*.py"))
    marks = [mark for path in tests for mark in re.findall(r'(?m)^@each_snippet\(([\w", ]+)\)', path.read_text())]
    checked = {language for mark in marks for language in re.findall(r"\w+", mark)}
    assert [each.where for each in SNIPPETS if each.language not in checked] == []
    fences = sum(len(re.findall(r"(?m)^[ >]*(```|~~~)", page.read_text(encoding="utf-8"))) for page in PAGES)
    assert fences == 2 * len(SNIPPETS)


def test_blocks_are_found_in_lists_and_without_a_language():
    found = snippets_in("1. Run:\n   ```sh\n   a 'b c' && d \\\n     e  # f\n   ```\n\n```\n  g\n```\n", "page")
    shell, plain = found
    assert (shell.where, shell.commands) == ("page:2", [["a", "b c"], ["d", "e"]])
    assert (plain.where, plain.language, plain.text) == ("page:7", "text", "  g\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(PROJECT)))
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], link


@each_snippet("yaml")
def test_yaml_is_a_config_or_a_part_of_the_profile(snippet, tmp_path):
    text = snippet.text
    if text.startswith("default-resources:"):
        from snakemake.cli import parse_args

        (tmp_path / "config.yaml").write_text(text)
        parsed = parse_args(["--profile", str(tmp_path), "--workflow-profile", "none"])[1]
        assert set(parsed.default_resources.keys()) >= set(yaml.safe_load(text)["default-resources"])
        return
    for placeholder, value in PLACEHOLDERS.items():
        text = text.replace(placeholder, value)
    # An indented block stands at that depth of a config.
    above = {0: "", 2: "models:\n", 4: MODEL}[len(text) - len(text.lstrip())]
    (tmp_path / "config.yaml").write_text(above + text)
    assert load_config([tmp_path / "config.yaml"]).config.model_fields_set == yaml.safe_load(above + text).keys()


def check_operator_config(text):
    names = {operator.name for operator in parse_operators(text, "the manual")}
    assert names == set(re.findall(r"[;,]([A-Z]\w+)", text))


def check_mirror(text):
    release, *others = text.splitlines()
    assert f"https://{release}" == ADDRESS.format(version=re.search(r"v([\d.]+)\.tar", release)[1])
    assert not any("://" in line for line in others)


def check_shipped_folder(text):
    top, *names = (line.split()[0] for line in text.splitlines())
    target = TARGETS[Path(top).name.replace("<target>", "linux-x86_64")]
    shipped = ShippedFolder(Path(), target.library)
    known = [shipped.library, *shipped.loaders, shipped.model("<model>"), *shipped.training("classifier").artifacts]
    trainer = (PROJECT / "workflow/ortsmith/runtime/runner/trainer/main.cc").read_text()
    known += [Path("include", name) for name in re.findall(r"onnxruntime_\w+\.h", trainer)]
    assert set(map(Path, names)) <= set(known)


def check_formula(text):
    settings = set(re.findall(r"\w+_\w+", text))
    assert settings and settings <= type(Config().benchmark).model_fields.keys()


@each_snippet("text")
def test_plain_text_agrees_with_the_code(snippet):
    checks = {
        "# domain;": check_operator_config,
        "github.com/": check_mirror,
        "results/": check_shipped_folder,
        "limit = ": check_formula,
    }
    check = next((check for start, check in checks.items() if snippet.text.startswith(start)), None)
    assert check, "Name this block's language, or add a check for it."
    check(textwrap.dedent(snippet.text))
