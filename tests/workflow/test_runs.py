"""The real `snakemake` command. Starting it is slow, so each test follows one project through several runs."""

import json
import re

from ortsmith.base import files
from ortsmith.base.package import PROJECT
from ortsmith.cli.main import main
from ortsmith.pipeline.publishing.ledger import Ledger
from ortsmith.plan.results import Results
from ortsmith.runtime.store.backends import FolderBackend
from ortsmith.runtime.store.runtimes import RuntimeStore
from support.edits import check_random_edits
from support.workspaces import HOST, OTHER, rules_in


def test_results_match_a_clean_run_after_random_edits(workspace):
    check_random_edits(workspace, seed=1, rounds=3, edits_per_round=5)


def test_the_work_follows_the_change(workspace):
    workspace.put_model("kept")
    workspace.put_model("a {b}'é\" $HOME.v2", "Mul")
    workspace.build("all")
    assert json.loads((workspace.results / HOST / "manifest.json").read_text())["verification"]["status"] == "passed"
    assert "**Verdict: passed.**" in (workspace.results / HOST / "README.md").read_text()
    lines = workspace.printed.splitlines()
    assert len(lines) <= 25 and lines[-1] == "Report: results/report.html"
    assert not rules_in(workspace.printed) and "\x1b" not in workspace.printed
    assert [line.split()[:3] for line in lines if line.startswith("Convert")] == [["Converted", "2", "models"]]
    workspace.run()
    assert workspace.printed.splitlines()[-1].startswith("Nothing to be done")

    # The `ci` profile stays strict beside other settings, and after a lenient run.
    strict = ("verify", "-n", "--profile", str(PROJECT / "profiles/ci"), "--config", "app_version=1")
    assert "verify_target" in workspace.run(*strict)
    assert "Nothing to be done" in workspace.run(*strict, "lowest_verdict=unverified")

    workspace.put_model("kept", weight=2)
    assert workspace.build() == ["convert_model", "publish_graphs", "merge_operators", "ship_target", "build"]
    assert not (workspace.results / "summary.json").exists()
    assert "**Verdict: not run.**" in (workspace.results / HOST / "README.md").read_text()
    assert len(list((workspace.results / "logs/convert").iterdir())) == 2
    assert len(list((workspace.folder / ".snakemake/ortsmith").iterdir())) == 1
    assert len(list((workspace.results / ".work/stamps/ship" / HOST).iterdir())) == 1

    (workspace.results / HOST / "include/api.h").unlink()
    assert workspace.build() == ["mend", "publish_graphs", "ship_target", "build"]


def test_what_is_removed_leaves_no_trace_and_the_users_files_stay(workspace):
    workspace.put_model("kept")
    workspace.put_model("gone", "Mul", external=True)
    workspace.config["targets"] = [HOST, OTHER]
    own = {"notes.txt", "optimized/mine.onnx", "benchmarks/mine.json", "source/mine/main.cc"}
    own |= {f"{HOST}/models/mine.ort", f"{OTHER}/lib/libmine.so"}
    for name in (*own, "logs/convert/mine.log"):
        files.write_text(workspace.results / name, "mine")
    results, _ = workspace.seed()
    workspace.run("build")
    results = Results(results.plan.model_copy(update={"results_folder": workspace.results}))
    with Ledger.of_benchmarks(results, OTHER).replacing() as draft:
        draft.write_text(results.benchmarks(OTHER), "as the benchmark leaves it")

    del workspace.config["models"]["gone"]
    workspace.config["targets"] = [HOST]
    workspace.seed()
    workspace.run("convert")
    assert workspace.public_files() == own | {"optimized/kept.onnx"}
    assert not list(workspace.results.rglob("*gone*"))
    workspace.run()
    assert {(workspace.results / name).read_text() for name in (*own, "logs/convert/mine.log")} == {"mine"}


def test_a_shared_cache_gives_the_library_without_source_and_max_size_refuses_it(workspace, monkeypatch, capsys):
    workspace.put_model("m")
    workspace.config |= {"cache": {"shared": str(workspace.root / "team")}, "build": {"max_size": "700 kB"}}
    workspace.seed(RuntimeStore(FolderBackend(workspace.root / "team")))
    output = workspace.run("build", succeeds=False)
    assert re.search(r"build.max_size: .* 800,000 bytes.*\n +600,000  framework", output)
    assert not (workspace.results / HOST / "lib/libonnxruntime.so").exists()
    assert {"restore_runtime", "fetch_source", "build_runtime"} & set(rules_in(output)) == {"restore_runtime"}

    monkeypatch.chdir(workspace.folder)
    monkeypatch.setenv("ORTSMITH_CACHE", str(workspace.cache.root))
    assert main(["explain"]) == 0
    assert "800.0 kB stripped" in capsys.readouterr().out


def test_a_dry_run_of_another_config_has_only_its_models_and_writes_no_result(workspace):
    workspace.put_model("default")
    workspace.save_config()
    (workspace.folder / "phone.yaml").write_text("models: {chosen: models/default.onnx}")
    output = workspace.run("-n", "--configfile", "phone.yaml")
    assert "chosen.ort" in output
    assert "default.ort" not in output
    assert not workspace.results.exists()


def test_a_bad_config_gives_its_message_alone(workspace):
    (workspace.folder / "phone.yaml").write_text("models: {m: m.onnx}\ntarget: [host]\n")
    output = workspace.run("--configfile", "phone.yaml", succeeds=False)
    assert output.splitlines()[-1] == "error: phone.yaml:2: target: unknown setting. Did you mean `targets`?"


def test_a_bad_model_stops_the_run_early_costs_no_result_and_is_named_last(workspace):
    path = workspace.put_model("m")
    workspace.put_model("good", "Mul")
    workspace.build("all")
    before, good = workspace.public_files(), path.read_bytes()
    path.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n")
    assert rules_in(workspace.run(succeeds=False)) == ["convert_model"]
    _, ending = workspace.printed.split("\nerror: ")
    assert re.fullmatch(r"config/config.yaml:7: models.m.*git lfs pull.*\nLog: \S+\n", ending, re.DOTALL)
    assert workspace.public_files() == before
    summary = json.loads((workspace.results / "summary.json").read_text())
    assert (summary["targets"], summary["failed"]["unbuilt"], summary["failed"]["errors"]) == ({}, [HOST], [])
    assert {slug: each["status"] for slug, each in summary["failed"]["models"].items()} == {
        "m": "failed",
        "good": "converted",
    }
    for name in ("report.html", "summary.md"):
        text = (workspace.results / name).read_text()
        assert "git lfs pull" in text and "do not ship" in text

    path.write_bytes(good)
    assert rules_in(workspace.run()) == ["write_report", "all"]
    assert json.loads((workspace.results / "summary.json").read_text())["failed"] is None
