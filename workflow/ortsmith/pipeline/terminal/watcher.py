"""Reads Snakemake's log records in place of its own handler. Its log file still gets them all."""

import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ortsmith.pipeline.terminal.messages import LISTENING
from ortsmith.plan.results import Results

if TYPE_CHECKING:
    from ortsmith.pipeline.terminal.jobs import Jobs


class Watcher(logging.Handler):
    """It does nothing unless jobs are to run, so dry runs, `--dag` and `--report` stay Snakemake's."""

    def __init__(self, workflow: Any, results: Results) -> None:
        super().__init__(logging.INFO)
        self.workflow = workflow
        self.results = results
        self.is_watching = self.is_alone = self.has_reported = self.has_succeeded = self.is_interrupted = False
        self.counts: dict[str, int] = {}
        self.jobs: Jobs | None = None
        self.failed: dict[Path, str] = {}
        """By log: what to say if the job left no message."""
        self.errors: list[str] = []
        """Snakemake's own."""
        logger = workflow.logger_manager.logger
        self.usual = [handler for handler in logger.handlers if handler.name == "DefaultStreamHandler"]
        for handler in self.usual:
            handler.addFilter(self._is_left_to_snakemake)
        logger.addHandler(self)

    def _is_left_to_snakemake(self, record: logging.LogRecord) -> bool:
        self._notice_start(record)
        if not self.is_alone:
            return not str(record.msg).startswith("Assuming unrestricted shared filesystem")
        return not self.jobs and (record.levelno > logging.INFO or str(record.msg).startswith("Nothing to be done"))

    def _notice_start(self, record: logging.LogRecord) -> None:
        if _event(record) == "workflow_started":
            asked = self.workflow.output_settings
            self.is_watching = not (asked.dryrun or self.workflow.execution_settings.no_hooks)
            wants_snakemake = asked.verbose or asked.quiet or asked.printshellcmds or asked.debug_dag
            self.is_alone = self.is_watching and bool(self.usual) and not wants_snakemake

    def start(self) -> None:
        from ortsmith.pipeline.terminal.jobs import Jobs  # slow to import, and a run may have nothing to do

        self.jobs = Jobs(self.results, self.counts, shows_stages=self.is_alone)
        os.environ[LISTENING] = "1"

    def emit(self, record: logging.LogRecord) -> None:
        self._notice_start(record)
        event, facts = _event(record), record.__dict__
        if event == "run_info":
            self.counts = facts["stats"]
        elif not self.jobs:
            return
        elif event == "job_info":
            self.jobs.begin(facts["jobid"], facts["rule_name"], facts["wildcards"], facts["log"])
            self.has_reported |= facts["rule_name"] == "write_report"
        elif event == "job_finished":
            if job := self.jobs.running.get(facts["job_id"]):
                self.failed.pop(job.log, None)  # it was tried again
            self.jobs.succeed(facts["job_id"])
        elif event == "job_error":
            if job := self.jobs.fail(facts["jobid"]):
                cause = facts["rule_msg"] or next(iter(self.errors[-1:]), "")
                self.failed[job.log] = f"{job.doing} ended without a message. {_gist(cause)}"
        elif event == "progress":
            self.jobs.screen.count(facts["done"], facts["total"])
        elif record.levelno >= logging.ERROR:
            self.errors.append(str(record.msg))
        elif record.levelno > logging.INFO and self.is_alone:
            self.jobs.screen.say(str(record.msg), "yellow")
        elif str(record.msg).startswith("Terminating processes on user request"):
            self.is_interrupted = True
            self.jobs.shows_stages = False

    def close(self) -> None:
        """Snakemake closes its handlers after its last word, however the run ended."""
        super().close()
        if jobs := self.jobs:
            from ortsmith.pipeline.terminal import ending

            self.jobs = None
            jobs.stop()
            if self.has_succeeded:
                ending.after_success(self.results, self.has_reported)
            elif self.is_interrupted:
                jobs.screen.say("Stopped. The next run keeps all that was finished.", "yellow")
            else:
                shows_logs = self.is_alone and self.workflow.output_settings.show_failed_logs
                ending.after_failure(self.results, jobs.screen, self.failed, self.errors * self.is_alone, shows_logs)


def _event(record: logging.LogRecord) -> str | None:
    return getattr(getattr(record, "event", None), "value", None)


def _gist(cause: str) -> str:
    """Snakemake quotes the whole command before it says how that ended."""
    for start in ("died with", "returned non-zero exit status"):
        if start in cause:
            return f"It {start}{cause.rpartition(start)[2].splitlines()[0]}"
    return cause.strip()
