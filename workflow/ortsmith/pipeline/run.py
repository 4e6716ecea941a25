"""Where Snakemake calls in: loading the config, and the start and the end of a run."""

import gc
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ortsmith.base import files
from ortsmith.base.errors import OrtsmithError
from ortsmith.config.load import DEFAULT_CONFIG, LoadedConfig, load_config
from ortsmith.pipeline.job import store_plan
from ortsmith.pipeline.planning import make_plan
from ortsmith.pipeline.publishing.damage import void_stamps
from ortsmith.pipeline.publishing.guard import begin_run, refuse_overwriting
from ortsmith.pipeline.rule_inputs import RuleInputs
from ortsmith.pipeline.terminal.watcher import Watcher
from ortsmith.plan.results import Results


def load(workflow: Any, config: Mapping[str, object]) -> RuleInputs:
    """Takes the Snakefile's globals."""
    gc.freeze()  # what is imported by now stays, so searching it for garbage only slows the run
    with _plain_errors():
        results = Results(make_plan(_config_of(workflow, config)))
        # A cluster's job plans too, while others are writing, so it leaves the state of `results/` to the main run.
        if workflow.is_main_process:
            refuse_overwriting(results)
        # A file, not a parameter: it is too long for a command line, and a change to it is no reason to rerun a job.
        return RuleInputs(
            results, void_stamps(results) if workflow.is_main_process else set(), store_plan(results.plan)
        )


def watch(workflow: Any, results: Results) -> Watcher | None:
    """The terminal of a larger workflow, or of a cluster's job, is not ours."""
    return Watcher(workflow, results) if workflow.is_main_process and workflow.modifier.is_main_snakefile() else None


def start(results: Results, watcher: Watcher | None) -> None:
    """Runs before the first job, but not in a dry run or a cluster's job."""
    with _plain_errors():
        begin_run(results)
        stored = store_plan(results.plan)
        files.keep_only(stored.parent, [stored.name])
    if watcher:
        watcher.start()


def finish(watcher: Watcher | None) -> None:
    if watcher:
        watcher.has_succeeded = True
    # Python waits for every timer before it exits, and one of the scheduler's may have a second to go.
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer):
            thread.cancel()


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Ends Snakemake with the message alone."""
    try:
        yield
    except (OrtsmithError, OSError) as error:
        sys.exit(f"error: {error}")


def _config_of(workflow: Any, config: Mapping[str, object]) -> LoadedConfig:
    if not workflow.modifier.is_main_snakefile():
        return load_config([], config) if config else load_config()
    # Snakemake's own reading of these files accepts duplicates and loses line numbers.
    here = Path.cwd()
    given = map(Path, workflow.config_settings.configfiles)
    paths = [path.relative_to(here) if path.is_relative_to(here) else path for path in given]
    return load_config(paths or [DEFAULT_CONFIG], workflow.config_settings.config)
