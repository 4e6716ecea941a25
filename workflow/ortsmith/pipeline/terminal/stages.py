"""The words for each rule's work."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from ortsmith.pipeline.batches import batches_of
from ortsmith.plan.plan import Plan


class Stage(NamedTuple):
    doing: str
    done: str
    """Empty for housekeeping, which gets no line."""
    unit: str = ""
    """If set, its jobs share one line, which counts these."""


CONVERT = Stage("Converting {}", "Converted {}", "model")
STAGES = {
    "mend": Stage("Checking the results", ""),
    "environment": Stage("Preparing the {} environment", ""),
    "fetch": Stage("Fetching", "Fetched all that a run needs"),
    "fetch_model": Stage("Fetching {}", "Fetched {}", "model"),
    "fetch_source": Stage("Fetching ONNX Runtime", "Prepared ONNX Runtime's source"),
    "custom_libraries": Stage("Building the custom operators for {}", "Built the custom operators for {}"),
    "tune_models": Stage("Choosing transforms", "Chose the transforms"),
    "convert_model": CONVERT,
    "convert_batch": CONVERT,
    "prepare_training": Stage("Preparing to train {}", "Prepared the training of {}", "model"),
    "publish_graphs": Stage("Saving the optimized graphs", ""),
    "merge_operators": Stage("Merging the operators", "Merged the operators"),
    "exclude_source": Stage("Writing the source tree for {}", "Wrote the source tree for {}"),
    "build_runtime": Stage("Building {}", "Built {}"),
    "restore_runtime": Stage("Restoring {}", "Restored {} from the cache"),
    "ship_target": Stage("Packing {}", "Packed {}"),
    "bundle_targets": Stage("Packing the Android archive", "Packed the Android archive"),
    "verify_target": Stage("Verifying {}", "Finished verifying {}"),
    "benchmark_target": Stage("Benchmarking {}", "Finished benchmarking {}"),
    "write_report": Stage("Writing the report", ""),
    "check_regressions": Stage("Checking the timings", "Checked the timings"),
}


def stage_of(rule: str) -> Stage:
    return STAGES.get(re.sub(r"_\d+$", "", rule), Stage(rule, ""))


def subject_of(wildcards: Mapping[str, str], plan: Plan) -> tuple[str, int]:
    """What a job works on, and how many of its stage's units that is."""
    if "model" in wildcards:
        return plan.model_by_id(wildcards["model"]).name, 1
    if "batch" in wildcards:
        count = sum(len(batch.models) for batch in batches_of(plan) if batch.id == wildcards["batch"])
        return counted(count, "model"), count
    return next((wildcards[name] for name in ("target", "platform", "name") if name in wildcards), ""), 1


def counted(count: int, unit: str) -> str:
    return f"{count} {unit}{'s' * (count != 1)}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{seconds:.1f} s"
