import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from ortsmith.base import files
from ortsmith.base.package import PROJECT
from ortsmith.cli.main import COMMANDS, main
from ortsmith.cli.run import snakemake_arguments


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    folder = tmp_path / "my project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("ORTSMITH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))
    monkeypatch.delenv("SNAKEMAKE_PROFILE", raising=False)


def test_help_lists_every_command(capsys):
    with pytest.raises(SystemExit, match="0"):
        main([])
    assert set(COMMANDS) <= set(capsys.readouterr().out.split())


def test_a_mistyped_command_gets_the_nearest(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["docter"])
    assert "Did you mean `doctor`" in capsys.readouterr().err


def test_init_never_overwrites():
    files.write_text(Path("config/config.yaml"), "mine")
    assert main(["init"]) == 0
    assert Path("config/config.yaml").read_text() == "mine"
    assert Path("models/langid.onnx").read_bytes() == (PROJECT / "models/langid.onnx").read_bytes()


def test_a_folder_that_cannot_be_made_is_a_plain_error(capsys):
    Path("taken").touch()
    assert main(["init", "taken"]) == 1
    assert "taken" in capsys.readouterr().err


def test_run_plans_a_new_project_and_passes_on_the_exit_status():
    command = [sys.executable, "-m", "ortsmith.cli.main", "run", "-n"]
    assert subprocess.run(command, capture_output=True).returncode == 1
    main(["init"])
    done = subprocess.run([*command, "--profile", "ci", "--", "convert"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "convert_model" in done.stdout
    assert "build_runtime" not in done.stdout


@pytest.mark.parametrize(
    ("content", "more", "message"),
    [
        ("models: {é: a}".encode("latin-1"), [], "c.yaml: not UTF-8 text"),
        ("models: {m: a}".encode("utf-16"), [], "Save it as UTF-8"),
        (b"models:\n\tm: a", [], "c.yaml:2: not valid YAML"),
        (b"app_version: 2024-13-45", [], "Put that value in quotes"),
        (b"models: {m: a}", ["build"], "there is no file build. A target goes before `--configfile`"),
        (b"models: {m: a}", ["--config", "a=b", "build"], "not `build`. A target goes before `--config`"),
    ],
)
def test_run_names_a_mistake_that_snakemake_would_answer_with_a_traceback(content, more, message, capsys, monkeypatch):
    monkeypatch.delattr("os.execv")
    Path("c.yaml").write_bytes(content)
    assert main(["run", "-n", "--configfile", "c.yaml", *more]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("given", ["-c2", "-j 4", "--cores=1", "-nc 2", "--profile slurm", "--executor slurm"])
def test_all_cores_are_only_the_default(given):
    assert "all" not in snakemake_arguments(given.split())
    assert snakemake_arguments(["verify", "--config", "a=b"])[:2] == ["--cores", "all"]


def test_packaged_profiles_have_names_but_the_users_own_win(tmp_path):
    for given in (["--profile", "slurm"], ["--profile=slurm"], ["--profile", "profiles/slurm"]):
        assert snakemake_arguments(given)[-2:] == ["--profile", str(PROJECT / "profiles/slurm")]
    (tmp_path / "settings/snakemake/slurm").mkdir(parents=True)
    assert snakemake_arguments(["--profile", "slurm"])[-1] == "slurm"


def test_doctor_finds_each_fault_and_gives_its_remedy(monkeypatch, capsys):
    main(["init"])
    Path("config/config.yaml").write_text("models: {a: models/langid.onnx}\ncache: {shared: nowhere}")
    assert main(["doctor"]) == 0
    assert "Check `cache.shared`" in capsys.readouterr().out

    Path("config/config.yaml").write_text("modles: {}")
    monkeypatch.setenv("ORTSMITH_CACHE", "config/config.yaml/cache")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    assert main(["doctor"]) == 1
    failures = [line for line in capsys.readouterr().out.splitlines() if line.startswith("FAIL")]
    assert [line.split()[1] for line in failures] == ["cache", "disk", "config"]
    assert "ORTSMITH_CACHE" in failures[0]


def test_cache_shows_sizes_and_prunes(tmp_path, capsys):
    objects = tmp_path / "cache/builds/objects/host"
    files.write_text(objects / "a.o", "x" * 3_000_000)
    assert main(["cache"]) == 0
    assert "builds/objects/ 3.0 MB" in " ".join(capsys.readouterr().out.split())
    with pytest.raises(SystemExit, match="2"):
        main(["cache", "prune", "--older-than", "-1"])
    main(["cache", "prune"])
    assert objects.exists()
    main(["cache", "prune", "--all"])
    assert not objects.exists()
