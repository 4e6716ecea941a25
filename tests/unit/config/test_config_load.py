"""The config as people write it, rightly and wrongly."""

import random
from pathlib import Path

import pytest

from ortsmith.base.errors import OrtsmithError
from ortsmith.base.package import PROJECT
from ortsmith.config.document import MAX_BYTES
from ortsmith.config.load import load_config

DEFAULT = (PROJECT / "config/config.yaml").read_text()


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(content, **overrides):
    Path("c.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_config([Path("c.yaml")], overrides).config


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nmodles: {}", "c.yaml:2: modles: unknown setting. Did you mean `models`?"),
        ("build:\n  exception: no", "c.yaml:2: build.exception: unknown setting. Did you mean `exceptions`?"),
        ("models:\n  m:\n    path: a\n    tolerance: {min_cos: 1}", "c.yaml:4: models.m.tolerance.min_cos: unknown"),
        ("build: {zzz: 1}", "Known here: exceptions, formats"),
        ("models: {m: {path: a, variants: {v: {optimize: [simplfy]}}}}", "Did you mean `simplify`?"),
        ("build: {bool: 1}", "build.bool: unknown setting."),
        ("models:\n  m: a\n  m: b", "c.yaml:3: `m` is already set at c.yaml:2."),
        ("targets:\n- host\n- linux-x86-64", "c.yaml:3: targets.1: expected"),
        ("targets: [linux-x86-64]", "Did you mean `linux-x86_64`?"),
        ("targets: host linux", "c.yaml:1: targets.1: expected"),
        ("targets: []", "c.yaml:1: targets: expected at least one entry."),
        ("onnxruntime: 1.20", "expected a full version such as 1.21.0, not `1.20`."),
        ("build: {ml_ops: maybe}", "c.yaml:1: build.ml_ops: expected true, false or auto, not `maybe`."),
        ("build: {exceptions: maybe}", "c.yaml:1: build.exceptions: expected true or false, not `maybe`."),
        ("build: {max_size: big}", "c.yaml:1: build.max_size: expected a size such as `900 kB`, not `big`."),
        ("build: {max_size: '1,200 kB'}", "expected a size such as `900 kB`, not `1,200 kB`."),
        ("benchmark: {runs: 3}", "c.yaml:1: benchmark.runs: Input should be greater than or equal to 30"),
        ("models:\n  m:", "c.yaml:2: models.m: expected a path"),
        ("models:\n  boolq: [a]", "c.yaml:2: models.boolq: expected a path"),
        ("models: [a.onnx]", "c.yaml:1: models: expected `name: value` lines"),
        ("models:\n  m: {path: a, sha256: abc}", "c.yaml:2: models.m.sha256: expected 64 "),
        ("models:\n  m: {path: a, url: b}", "c.yaml:2: models.m: give either `path` or `url`."),
        ("optimize: auto", "c.yaml:1: optimize: belongs to a model"),
        ("models:\n\tm: a", "c.yaml:2: not valid YAML"),
        ("models: {}\n---\nmodels: {}", "c.yaml:2: not valid YAML"),
        ("models:\xa0a\ntargets: [host]", "Line 1 has a no-break space"),
        ("- a", "c.yaml:1: expected settings"),
        ('models: {m: "a\\0b"}', "c.yaml:1: `a\\x00b` holds a character"),
        ('models: {"\\ud800": a}', "c.yaml:1: `\\ud800` holds a character"),
        ("build: {<<: 3}", "`<<` must refer to a mapping"),
        ("models: {é: a}".encode("latin-1"), "Save it as UTF-8."),
        ("a: &a [*a]", "more than 20 levels"),
        pytest.param("a: " + "[" * 1000, "more than 20 levels", id="deep"),
        pytest.param("#" * (MAX_BYTES + 1), "at most 1,000,000 bytes", id="long"),
    ],
)
def test_a_mistake_is_named_with_its_place(text, message):
    with pytest.raises(OrtsmithError) as caught:
        load(text)
    assert message in str(caught.value)


def test_aliases_cannot_stand_for_endless_values(monkeypatch):
    monkeypatch.setattr("ortsmith.config.document.MAX_VALUES", 1000)
    text = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))
    with pytest.raises(OrtsmithError, match="1,000 values"):
        load(text)


def test_names_and_digests_stay_text():
    config = load(f"models:\n  1.10: a\n  no: b\n  007: {{path: c, sha256: {'0' * 64}}}")
    assert list(config.models) == ["1.10", "no", "007"]
    assert config.models["007"].sha256 == "0" * 64


def test_anchors_share_settings_and_own_keys_win():
    models = load("models:\n  a: &base {path: a, tolerance: {atol: 1e-3}}\n  b: {<<: *base, path: b}").models
    assert (models["b"].path, models["b"].tolerance.atol) == (Path("b"), 0.001)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_means_the_same(encoding):
    assert load(DEFAULT.replace("\n", "\r\n").encode(encoding)) == load(DEFAULT)


def test_overrides_replace_whole_settings():
    config = load(DEFAULT, models={"mine": "m.onnx"})
    assert (list(config.models), config.onnxruntime) == (["mine"], "1.21.0")


def test_a_missing_config_names_the_remedy():
    with pytest.raises(OrtsmithError, match="ortsmith init"):
        load_config()


def test_mangled_configs_load_or_are_refused_by_place():
    generator = random.Random(0)
    pieces = [*":-[]{},&*!|>'\"#%?\n\t ", "<<: ", "!!binary ", "&a ", "*a", "~", "1e999", "\\U99999999", "bool", "\0"]
    refused = 0
    for _ in range(300):
        text = DEFAULT
        for _ in range(generator.randint(1, 3)):
            at = generator.randrange(len(text))
            text = text[:at] + generator.choice(pieces) + text[at + generator.choice([0, 1, 12]) :]
        try:
            load(text)
        except OrtsmithError as error:
            assert str(error).startswith("c.yaml"), text
            refused += 1
    assert 0 < refused < 300
