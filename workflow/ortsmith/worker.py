"""The process behind every rule: `python -m ortsmith.worker PLAN STAGE DONE LOG [SUBJECT]`."""

import argparse
import importlib
import logging
import signal
import sys
from pathlib import Path

from ortsmith import files
from ortsmith.environments import converter
from ortsmith.errors import OrtsmithError
from ortsmith.job import Job
from ortsmith.plan import Plan

NEED_CONVERTER = {"convert", "merge", "verify", "benchmark"}

log = logging.getLogger("ortsmith")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plan", type=Path)
    parser.add_argument("stage")
    parser.add_argument("done", type=Path)
    parser.add_argument("log", type=Path)
    parser.add_argument("subject", nargs="?", default="")
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    try:
        _start_logging(args.log)
        job = Job(Plan.read(args.plan), args.subject, args.threads, args.done)
        if args.stage in NEED_CONVERTER:
            converter.activate(job.plan.cache, job.plan.config.onnxruntime)
        importlib.import_module(f"ortsmith.stages.{args.stage}").run(job)
        if not job.done.exists():
            files.write_text(job.done, "")
    except (OrtsmithError, OSError) as error:
        log.debug("Failed", exc_info=True)
        log.error("\nerror: %s\nLog: %s\n", error, args.log)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


def _start_logging(path: Path) -> None:
    logging.raiseExceptions = False  # a full disk is reported once, by the step that it stops
    terminal = logging.StreamHandler()
    terminal.setLevel(logging.INFO)
    log.addHandler(terminal)
    log.addHandler(logging.FileHandler(path, "w", encoding="utf-8"))
    log.setLevel(logging.DEBUG)


if __name__ == "__main__":
    sys.exit(main())
