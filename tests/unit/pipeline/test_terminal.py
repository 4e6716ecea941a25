"""The terminal, given the records that Snakemake logs. `tests/workflow` has it under the real command."""

import json
import logging
import os
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from snakemake_interface_logger_plugins.common import LogEvent

from ortsmith.base import files
from ortsmith.base.errors import OrtsmithError
from ortsmith.config.schema import Config
from ortsmith.config.targets import TARGETS
from ortsmith.formats.shipping import bundles
from ortsmith.models.cases.values import write_values
from ortsmith.pipeline import failures
from ortsmith.pipeline.publishing.ledger import Ledger
from ortsmith.pipeline.reporting import write_failed
from ortsmith.pipeline.stages.verify import verify
from ortsmith.pipeline.terminal.messages import Sender, mailbox
from ortsmith.pipeline.terminal.watcher import Watcher
from ortsmith.plan.failure import Failure
from ortsmith.plan.manifest import Verification
from support.shipments import make_shipment


class Run:
    def __init__(self, results, **asked):
        self.results, self.logger = results, logging.Logger("snakemake")
        usual = logging.StreamHandler(sys.stderr)
        usual.name = "DefaultStreamHandler"
        self.logger.addHandler(usual)
        switches = dict.fromkeys(["dryrun", "verbose", "quiet", "printshellcmds", "debug_dag", "show_failed_logs"])
        workflow = SimpleNamespace(
            logger_manager=self,
            output_settings=SimpleNamespace(**switches | asked),
            execution_settings=SimpleNamespace(no_hooks=False),
        )
        self.watcher = Watcher(workflow, results)
        self.log(LogEvent.WORKFLOW_STARTED)
        self.log(LogEvent.RUN_INFO, stats={"build_runtime": 1, "total": 1})
        self.watcher.start()
        self.job_log = results.root / "job.log"
        wildcards = {"target": "linux-x86_64"}
        self.log(LogEvent.JOB_INFO, jobid=1, rule_name="build_runtime", wildcards=wildcards, log=[str(self.job_log)])

    def log(self, event, level=logging.INFO, text="Snakemake's account", **facts):
        self.logger.log(level, text, extra={"event": event, **facts})

    def send(self, text, **extra):
        logger = logging.Logger("job")
        logger.addHandler(sender := Sender(mailbox(self.results, self.job_log)))
        logger.info(text, extra=extra)
        sender.close()

    def fail(self):
        self.log(LogEvent.ERROR, logging.ERROR, "Command 'python -m worker' died with <Signals.SIGKILL: 9>.\n")
        self.log(LogEvent.JOB_ERROR, logging.ERROR, jobid=1, rule_msg=None)


@pytest.fixture
def results(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"TERM": "xterm"})
    return make_shipment(tmp_path).results


@pytest.mark.parametrize("in_ci", [False, True])
def test_progress_is_a_bar_on_a_terminal_and_a_line_in_ci(results, capsys, monkeypatch, in_ci):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    os.environ |= {"CI": "true"} if in_ci else {}
    run = Run(results)
    run.send("compiled 40 of 100", progress=0.4)
    run.send("[red]a name\x1b[2J")
    jobs = run.watcher.jobs
    with jobs.lock:
        jobs._relay(jobs.running[1])
        jobs.screen.refresh()
    run.log(LogEvent.JOB_FINISHED, job_id=1)
    run.watcher.has_succeeded = True
    run.watcher.close()
    printed = capsys.readouterr().err
    assert ("compiled 40 of 100" in printed, "40%" in printed) == (in_ci, not in_ci)
    assert r"[red]a name\x1b[2J" in printed and "Built linux-x86_64 in " in printed and "Snakemake" not in printed


def test_a_killed_job_is_named_last_and_reported(results, capsys):
    run = Run(results)
    run.fail()
    run.watcher.close()
    message = "Building linux-x86_64 ended without a message. It died with <Signals.SIGKILL: 9>."
    assert capsys.readouterr().err.endswith(f"\nerror: {message}\nLog: {run.job_log}\n")
    assert json.loads(results.summary.read_text())["failed"]["errors"] == [message]


@pytest.mark.parametrize("asked", ["verbose", "show_failed_logs"])
def test_a_failure_is_printed_once_whatever_else_is_shown(results, capsys, asked):
    run = Run(results, **{asked: True})
    run.job_log.write_text(f"the compiler's words\n{failures.HEADING}\nthe cause")
    Failure(message="the cause", log=run.job_log).write(failures.record_of(results, run.job_log))
    run.fail()
    run.watcher.close()
    printed = capsys.readouterr().err
    assert printed.count("the cause") == 1 and printed.splitlines()[-2] == "error: the cause"
    assert ("Snakemake" in printed, "the compiler's words" in printed) == (asked == "verbose", asked != "verbose")


def test_an_interrupted_run_blames_no_job(results, capsys):
    run = Run(results)
    run.log(None, text="Terminating processes on user request, this might take some time.")
    run.fail()
    run.watcher.close()
    assert capsys.readouterr().err.splitlines()[-1].startswith("Stopped.")
    assert not results.summary.exists()


def test_a_model_that_fails_verification_is_reported_beside_one_that_passed(tmp_path):
    shipment = make_shipment(tmp_path, names=("good", "<bad>"))
    results = shipment.results
    write_values(shipment.shipped.model("m1"), {"y": np.array([[9, 9]], np.float32)})
    shipment.ship()
    files.write_text(results.ship_stamp(shipment.target), "")
    with pytest.raises(OrtsmithError) as raised:
        verify(shipment.job("verify"))
    write_failed(results, [Failure(message=str(raised.value), log=tmp_path, stage="verify")])
    (target,) = json.loads(results.summary.read_text())["targets"].values()
    assert [target["status"], *(each["status"] for each in target["models"].values())] == ["failed", "passed", "failed"]
    page = results.report.read_text()
    assert "do not ship" in page and "&lt;bad&gt;" in page and "<bad>" not in page
    assert not results.session_settings.exists() and not results.report_stamp.exists()


@pytest.mark.parametrize("status", ["failed", "proxy"])
def test_the_archive_of_a_target_that_failed_is_withdrawn(tmp_path, status):
    config = Config.model_validate({"targets": "android-x86", "build": {"formats": "aar"}})
    shipment = make_shipment(tmp_path, target=TARGETS["android-x86"], config=config)
    results, aar = shipment.results, bundles(shipment.results)[0]
    with Ledger.of_bundles(results).replacing() as draft:
        draft.write_text(aar, "an archive")
    files.write_text(results.ship_stamp(shipment.target), "")
    shipment.manifest.model_copy(update={"verification": Verification(status=status)}).write(shipment.shipped.manifest)
    write_failed(results, [Failure(message="some job failed", log=tmp_path)])
    assert aar.exists() == (status != "failed")


def test_each_model_of_a_batch_gets_its_own_cause(tmp_path):
    results = make_shipment(tmp_path, names=("a", "a.b", "c")).results
    models = list(results.plan.models.values())
    for model in models:
        results.conversion(model).record.unlink()
    causes = [f"{models[0].where}: it is empty.\nExport it again.", f"{models[1].where}.samples: there are none."]
    write_failed(results, [Failure(message="\n".join(causes), log=tmp_path, stage="convert_batch")])
    failed = json.loads(results.summary.read_text())["failed"]
    assert [each["cause"] for each in failed["models"].values()] == [*causes, None]
    assert failed["errors"] == []
