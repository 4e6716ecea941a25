"""Whose files are whose in `results/`, and what must never be written down."""

import json
import shutil

import numpy as np
import onnx
import pytest

from ortsmith.base import files
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import file_digest, files_below, tree_digests
from ortsmith.config.load import load_config
from ortsmith.pipeline.planning import make_plan
from ortsmith.pipeline.publishing.guard import refuse_overwriting
from ortsmith.pipeline.publishing.ledger import Ledger
from ortsmith.plan.results import Results
from support.origins import serving
from support.workspaces import HOST, rules_in


@pytest.fixture
def results(workspace, monkeypatch):
    """Plans the workspace as it is when called."""
    monkeypatch.chdir(workspace.folder)
    workspace.put_model("m")

    def planned():
        workspace.save_config()
        return Results(make_plan(load_config()))

    return planned


@pytest.mark.parametrize("name", ["summary.md", f"{HOST}/LICENSE", "optimized/m.onnx", f"benchmarks/{HOST}.json"])
def test_the_users_file_in_an_outputs_place_stops_the_run(workspace, results, name):
    with Ledger.of_operators(results()).replacing() as draft:
        draft.write_text(results().operators, "from an earlier run")
    files.write_text(workspace.results / name, "mine")
    with pytest.raises(OrtsmithError, match=f"results/{name} would be overwritten"):
        refuse_overwriting(results())


def test_an_edited_report_is_the_users(results):
    ledger, path = Ledger.of_reports(results()), results().markdown
    with ledger.replacing() as draft:
        draft.write_text(path, "ours")
    path.write_text("mine")
    with pytest.raises(OrtsmithError, match=r"summary\.md would be overwritten"):
        refuse_overwriting(results())
    ledger.withdraw()
    with pytest.raises(OrtsmithError, match="would be overwritten"), ledger.replacing() as draft:
        draft.write_text(path, "ours")
    assert path.read_text() == "mine"


def test_an_edited_source_tree_loses_neither_edits_nor_additions(results):
    ledger, tree = Ledger.of_source(results(), HOST), results().source(HOST)
    with ledger.replacing() as draft:
        for name in ("a.cc", "core/b.cc"):
            draft.write_text(tree / name, "upstream's")
    files.write_text(tree / "a.cc", "edited")
    files.write_text(tree / ".git/HEAD", "mine")
    ledger.withdraw()
    assert [path.read_text() for path in files_below(tree)] == ["mine"]
    assert [(path.name, path.read_text()) for path in files_below(results().set_aside)] == [("a.cc", "edited")]


@pytest.mark.parametrize("setting", ["source", "operator_configs", "samples", "history", "link"])
def test_an_input_among_the_results_is_refused(workspace, results, setting):
    tree = workspace.results / "source" / HOST
    for name, text in {"VERSION_NUMBER": "1.21.0", "cmake/deps.txt": "", "ops.config": "ai.onnx;14;Add"}.items():
        files.write_text(tree / name, text)
    (workspace.folder / "linked").symlink_to(tree)
    workspace.config |= {
        "source": {"source": {"path": f"results/source/{HOST}"}},
        "link": {"source": {"path": "linked"}},
        "operator_configs": {"operator_configs": f"results/source/{HOST}/ops.config"},
        "samples": {"models": {"m": {"path": "models/m.onnx", "samples": "results/source"}}},
        "history": {"benchmark": {"history": "results"}},
    }[setting]
    with pytest.raises(OrtsmithError, match=f"ortsmith writes results/source/{HOST}, so .* is not safe"):
        refuse_overwriting(results())


def test_a_dry_run_shows_the_mending_and_an_earlier_releases_ledgers_are_taken_over(workspace):
    workspace.put_model("m")
    workspace.build("all")
    (workspace.results / HOST / "required_operators.config").write_text("ai.onnx;14;Sin\n")
    before = {name: digest for name, digest in tree_digests(workspace.results).items() if "seen" not in name}
    assert {"mend", "ship_target", "verify_target"} < set(rules_in(workspace.run("-n")))
    assert before.items() <= tree_digests(workspace.results).items()
    assert "required_operators.config: edited after ortsmith wrote it" in workspace.run()
    workspace.assert_matches(*workspace.seed())

    shutil.rmtree(workspace.results / ".work/ledgers")
    for record in workspace.results.glob(".ortsmith/*.json"):
        names = list(json.loads(record.read_text().splitlines()[0]))
        record.write_text(json.dumps(names)) if record.stem in (HOST, "optimized") else record.unlink()
    workspace.own[f"{HOST}/notes.txt"] = "mine"
    files.write_text(workspace.results / HOST / "notes.txt", "mine")
    workspace.build("all")
    assert "Nothing to be done" in workspace.run()


def test_a_large_model_is_stored_once_and_still_restored_after_an_edit(workspace):
    path = workspace.put_model("m")
    padded = onnx.load(path)
    padded.graph.node[0].doc_string = "x" * files.SMALLEST_LINKED
    onnx.save(padded, path)
    workspace.build()
    shipped = workspace.results / HOST / "models/m.ort"
    assert shipped.samefile(*workspace.results.glob(".work/models/m-*/x86.ort"))
    whole = shipped.read_bytes()
    with shipped.open("r+b") as file:
        file.write(b"edited")
    assert "m.ort: edited after ortsmith wrote it" in workspace.run("build")
    assert shipped.read_bytes() == whole


def test_passwords_and_tokens_are_written_nowhere(workspace):
    path = workspace.put_model("m", external=True)
    with serving(path.parent) as address:
        login = address.replace("://", "://me:hunter2@")
        workspace.config["models"]["m"] = {"url": f"{login}/m.onnx?token=hunter3", "sha256": file_digest(path)}
        workspace.config["models"]["gone"] = {"url": f"{login}/gone.onnx?token=hunter3", "sha256": "0" * 64}
        workspace.config["cache"] = {"shared": "memory://key:hunter4@bucket"}
        workspace.save_config()
        files.remove(workspace.cache.root / "downloads")
        output = workspace.run("operators", "--keep-going", succeeds=False)
    assert "gone.onnx: the server answered 404" in output
    assert list(workspace.results.glob(".work/models/m-*/*.ort"))
    written = [path for path in files_below(workspace.folder) if path.name != "config.yaml"]
    assert [path for path in written if b"hunter" in path.read_bytes()] == []
    assert "hunter" not in output


def test_settings_as_people_type_them(workspace, results):
    np.save(workspace.folder / "sample.npy", np.ones(512))
    workspace.config |= {"targets": HOST, "models": {"m": {"path": "models\\m.onnx", "samples": "sample.npy"}}}
    assert list(results().plan.targets) == [HOST]
    workspace.seed()
    workspace.config["targets"] = "linux-x86_64, linux-aarch64"
    assert len(results().plan.targets) == 2


def test_a_model_from_a_folder_is_named_by_its_file(workspace):
    files.write_text(workspace.folder / "zoo/deep/bad.onnx", "<html>")
    workspace.config["model_dirs"] = "zoo"
    with pytest.raises(OrtsmithError, match=r"^zoo/deep/bad\.onnx is a web page"):
        workspace.seed()
