"""The last stages, through the real `snakemake` command."""

import zipfile


def test_a_regression_fails_the_run_but_leaves_its_reports(workspace):
    workspace.put_model("a")
    workspace.config["benchmark"] = {"threads": 1, "max_slowdown": 0.1, "min_battery": 0, "max_temperature": 150}
    workspace.seed()
    workspace.environment["RUN_NS"] = "1000000"
    assert "no baseline" in workspace.run()

    workspace.run("--report", "run.zip")
    with zipfile.ZipFile(workspace.folder / "run.zip") as archive:
        assert {"summary.md", "benchmarks.csv"} < {name.rpartition("/")[2] for name in archive.namelist()}

    workspace.environment["RUN_NS"] = "2000000"
    assert "the median rose from 1 ms to 2 ms" in workspace.run("--config", "app_version=v2", succeeds=False)
    assert "+100%, too slow" in (workspace.results / "report.html").read_text()
    assert len(list(workspace.folder.glob("benchmark-history/*/*/*.json"))) == 2
