"""The process behind every rule: `python -m ortsmith.pipeline.worker PLAN STAGE DONE LOG [WILDCARD]`."""

import argparse
import gc
import importlib
import logging
import os
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path

from ortsmith.base import files
from ortsmith.base.addresses import redacted
from ortsmith.base.disks import full_disk
from ortsmith.base.errors import OrtsmithError
from ortsmith.pipeline import failures
from ortsmith.pipeline.job import Job, read_plan
from ortsmith.pipeline.publishing.guard import begin_job
from ortsmith.pipeline.terminal.messages import LISTENING, Sender, mailbox
from ortsmith.plan.failure import Failure
from ortsmith.plan.results import Results
from ortsmith.tools.environments import converter

# The module of each stage that shares one. A stage is the function of its name.
MODULES = {
    **dict.fromkeys(("environment", "fetch_model", "fetch_source"), "fetch"),
    "convert_batch": "convert",
    "restore": "build",
    "custom": "build",
    "mend": "publish",
    "bundle": "ship",
    "gate": "report",
    "verify_emulated": "verify",
}
NEED_CONVERTER = {
    "tune",
    "convert",
    "convert_batch",
    "training",
    "merge",
    "ship",
    "verify",
    "verify_emulated",
    "benchmark",
}

log = logging.getLogger("ortsmith")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plan", type=Path)
    parser.add_argument("stage")
    parser.add_argument("done", type=Path)
    parser.add_argument("log", type=Path)
    parser.add_argument("wildcard", nargs="?", default="")
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    job = Job(read_plan(args.plan), args.wildcard, args.threads, args.done)
    try:
        begin_job(job.results)
        files.remove(failures.record_of(job.results, args.log))  # an earlier attempt's
        _start_logging(args.log, job.results)
        if args.stage in NEED_CONVERTER:
            converter.activate(job.plan.cache, job.plan.config.onnxruntime)
        module = importlib.import_module(f"ortsmith.pipeline.stages.{MODULES.get(args.stage, args.stage)}")
        getattr(module, args.stage)(job)
        if not job.done.exists():
            files.write_text(job.done, "")
    except Exception as error:
        full = full_disk(error, job.results.root, job.plan.cache.root)
        is_expected = full or isinstance(error, OrtsmithError | OSError)
        message = redacted(str(full or error) if is_expected else traceback.format_exc().rstrip())
        _report(Failure(message=message, log=args.log, stage=args.stage, wildcard=job.wildcard), job.results)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


def _report(failure: Failure, results: Results) -> None:
    """The run prints it last. Without a run that listens, or room on the disk, the job must."""
    log.debug(failures.HEADING, exc_info=True)
    log.debug("%s", failure)
    with suppress(OSError):
        if LISTENING in os.environ:
            failure.write(failures.record_of(results, failure.log))
            return
    print(f"{failure}\n", file=sys.stderr)


class _Redacting(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redacted(super().format(record))


def _start_logging(path: Path, results: Results) -> None:
    logging.raiseExceptions = False  # a full disk is reported once, by the step that it stops
    terminal = logging.StreamHandler()
    terminal.setLevel(logging.INFO)
    for handler in (
        Sender(mailbox(results, path)) if LISTENING in os.environ else terminal,
        logging.FileHandler(path, "w", encoding="utf-8"),
    ):
        handler.setFormatter(_Redacting())
        log.addHandler(handler)
    log.setLevel(logging.DEBUG)
    log.propagate = False  # ONNX Runtime's tools give the root logger a handler that prints everything


if __name__ == "__main__":
    status = main()
    gc.freeze()  # spares the exit a search of every imported module for garbage
    sys.exit(status)
