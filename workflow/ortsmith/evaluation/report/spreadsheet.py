"""`benchmarks.csv`: one row for each target, device, model, scenario and set of options."""

import csv
import io
from collections.abc import Iterable

from ortsmith.evaluation.bench.timings import Benchmarks, Generation, Latency, Measurement
from ortsmith.evaluation.devices.sensors import State
from ortsmith.evaluation.runner.options import SessionOptions

COLUMNS = (
    *("target", "device", "hardware", "model", "model_sha256"),
    *SessionOptions.model_fields,
    *Latency.model_fields,
    "transfer_ms",
    *(name for name in Measurement.model_fields if name != "latency"),
    *State.model_fields,
    *("baseline_p50_ms", "problem", "failed_operator", "effective_provider", "fallback"),
    *("scenario", "inputs"),
    *(f"generation_{name}" for name in Generation.model_fields),
)


def render_csv(timings: Iterable[Benchmarks]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, quoting=csv.QUOTE_NONNUMERIC, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    for benchmarks in timings:
        for device, model, trial in benchmarks.trials():
            row = {
                "target": benchmarks.target,
                "device": device.device,
                "hardware": str(device.hardware),
                "model": model.name,
                "model_sha256": model.sha256,
                "transfer_ms": model.transfer_ms,
                "baseline_p50_ms": trial.baseline.p50_ms if trial.baseline else None,
                "problem": trial.problem,
                "failed_operator": trial.failed_operator,
                "effective_provider": trial.effective_provider if trial.measurement else None,
                "fallback": trial.fallback,
                "scenario": model.scenario,
                "inputs": model.described_inputs,
                **{f"generation_{name}": figure for name, figure in trial.generation or ()},
                **dict(trial.options),
                **dict(trial.state),
                **(dict(trial.measurement) | dict(trial.measurement.latency) if trial.measurement else {}),
            }
            writer.writerow({column: _inert(value) for column, value in row.items()})
    return text.getvalue()


def _inert(value: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, even in quotes."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
