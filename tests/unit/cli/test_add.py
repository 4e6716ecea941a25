import codecs
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest

from ortsmith.base import files
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import file_digest
from ortsmith.cli.main import main
from ortsmith.config.document import parse_document
from ortsmith.config.load import DEFAULT_CONFIG, load_config
from ortsmith.models.origin.fetch import model_file
from ortsmith.pipeline.adding.editing import with_model
from ortsmith.pipeline.planning import make_plan
from ortsmith.tools.environments import converter
from support.conversions import model, save
from support.origins import serving
from support.shipments import make_shipment

ENTRY = {"url": "https://example.com/m.onnx", "sha256": "0" * 64}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ORTSMITH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(converter, "activate", lambda *_: None)


def put(path, operator="Neg", **options):
    text = f"g (float[512] x) => (float[512] y) {{ s = Add(x, w)  y = {operator}(s) }}"
    save(model(text, w=np.ones(512, np.float32)), Path(path), **options)
    return Path(path)


def added():
    return load_config().config.models


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# only a comment",
        "targets: host",
        "models:\n# the targets\ntargets: host\n",
        "models:  # mine\r\n    a: a.onnx  # first\r\n\r\n    # b: off\r\n\r\n# next\r\ntargets: host\r\n",
        "models:\n  a: &a {path: a.onnx}\n  b: *a",
        "---\nmodels:\n  a: a.onnx\n...\n",
        "models: {}\n",
        '{"models": {"é😀": "a.onnx"}, "targets": "host"}',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_entry_is_the_only_change_to_a_config(text, encoding):
    edited = with_model(text.encode(encoding), "config", "new", ENTRY)
    assert parse_document(edited, "config").values["models"]["new"] == ENTRY
    characters = iter(edited.decode(encoding))
    assert all(character in characters for character in text)
    assert edited.startswith(codecs.BOM_UTF8) == (encoding == "utf-8-sig")
    assert edited.decode(encoding).count("\r\n") in (0, edited.decode(encoding).count("\n"))


@pytest.mark.parametrize("name", ["no", "null", "1.20", "2020-13-45", "a: b # c", "'\"\\", "- x", "é😀", "a\nb", "<<"])
def test_any_name_stays_text(name):
    edited = with_model(b"models:\n  a: a.onnx\n", "config", name, {"path": name})
    assert parse_document(edited, "config").values["models"] == {"a": "a.onnx", name: {"path": name}}


def test_a_layout_that_cannot_be_edited_gives_the_lines_to_paste():
    with pytest.raises(OrtsmithError, match=r"Add this under `models`:\n  new:\n    url: https://example.com/m.onnx"):
        with_model(b"{targets: host}", "config", "new", ENTRY)


def test_init_starts_from_the_users_models_and_add_keeps_the_comments(tmp_path, monkeypatch, capsys):
    first, second = put("exports/keywords/model.onnx"), put("app/my vad.onnx", "Abs")
    assert main(["init", "app", "--model", str(first)]) == 0
    assert "needs these operators: Add, Neg." in capsys.readouterr().out
    assert not Path("app/models").exists()
    monkeypatch.chdir("app")
    before = DEFAULT_CONFIG.read_text().splitlines()
    DEFAULT_CONFIG.chmod(0o600)
    assert main(["add", str(tmp_path / second)]) == 0
    assert {name: (each.path.as_posix(), each.sha256) for name, each in added().items()} == {
        "keywords": ("../exports/keywords/model.onnx", file_digest(tmp_path / first)),
        "my vad": ("my vad.onnx", file_digest(tmp_path / second)),
    }
    assert set(before) < set(DEFAULT_CONFIG.read_text().splitlines()) and "#" in before[0]
    assert DEFAULT_CONFIG.stat().st_mode & 0o777 == 0o600


def test_it_says_what_the_last_runtime_lacks(tmp_path, capsys):
    files.write_text(make_shipment(tmp_path).shipped.operators, "ai.onnx;14;Add,Relu\n")
    files.write_text(DEFAULT_CONFIG, "")
    assert main(["add", str(put("a.onnx", "Relu"))]) == main(["add", str(put("b.onnx"))]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[1].startswith("It adds nothing") and "Neg" in lines[-1] and "Add" not in lines[-1]


def test_a_url_is_pinned_with_its_weights_and_not_downloaded_again():
    put("site/m.onnx", save_as_external_data=True, location="m.data")
    files.write_text(DEFAULT_CONFIG, "")
    with serving("site") as address:
        assert main(["add", f"{address}/m.onnx"]) == 0
    assert added()["m"].data_sha256 == file_digest(Path("site/m.data"))
    plan = make_plan(load_config())
    assert model_file(plan.models["m"], plan).read_bytes() == Path("site/m.onnx").read_bytes()


def test_a_hugging_face_name_is_pinned_to_its_commit(monkeypatch, capsys):
    siblings = [SimpleNamespace(rfilename=name) for name in ("README.md", "a.onnx", "b.onnx")]
    monkeypatch.setattr(huggingface_hub, "model_info", lambda *_, **__: SimpleNamespace(sha="abc", siblings=siblings))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda _, name, local_dir, **__: put(local_dir / name))
    files.write_text(DEFAULT_CONFIG, "")
    assert main(["add", "owner/net"]) == 1
    assert "--path:\n  a.onnx\n  b.onnx" in capsys.readouterr().err
    assert main(["add", "https://huggingface.co/owner/net/blob/main/b.onnx?download=true"]) == 0
    assert (added()["net"].huggingface, added()["net"].path) == ("owner/net@abc", Path("b.onnx"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["models/nett.onnx"], "Did you mean `models/net.onnx`?"),
        (["models/pointer.onnx"], "git lfs pull"),
        (["models"], "is a folder"),
        (["models/net.onnx", "--name", "TAKEN"], "already has a model `taken`"),
        (["models/net.onnx", "--samples", "none.npz"], "none.npz does not exist"),
        (["models/net.onnx", "--path", "a.onnx"], "Hugging Face"),
    ],
)
def test_a_refusal_leaves_the_config_as_it_was(arguments, message, capsys):
    put("models/net.onnx")
    files.write_text(Path("models/pointer.onnx"), "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n")
    files.write_text(DEFAULT_CONFIG, text := "models:\n  taken: models/net.onnx\n")
    assert main(["add", *arguments]) == 1
    assert message in capsys.readouterr().err and DEFAULT_CONFIG.read_text() == text


def test_init_with_a_bad_model_writes_nothing():
    assert main(["init", "app", "--model", "none.onnx"]) == main(["init", "none.onnx"]) == 1
    assert not list(Path().iterdir())
