"""Every benchmark's figures, kept as one file for each run and device so that branches and machines can merge them."""

import logging
import statistics
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ValidationError

from ortsmith.base import files
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import key_of
from ortsmith.base.records import Record
from ortsmith.config.benchmark import BenchmarkSettings
from ortsmith.evaluation.bench.timings import Baseline, DeviceBenchmarks, Latency
from ortsmith.evaluation.devices.sensors import Hardware
from ortsmith.evaluation.runner.options import SessionOptions
from ortsmith.models.origin.discover import slug_of

BASELINE_ENTRIES = 5
DEVIATIONS = 3
_DETAILS = {"trials": {"__all__": {"runs_ms"}}, "stock": {"runs_ms"}, "operators": True}
WITHOUT_DETAILS: dict[str, Any] = {
    "benchmarks": {"models": {"__all__": {**_DETAILS, "further_scenarios": {"__all__": _DETAILS}}}}
}

log = logging.getLogger(__name__)


class Entry(Record):
    format_version: Literal[1] = 1
    time: datetime
    app_version: str | None
    library_sha256: str
    benchmarks: DeviceBenchmarks


@dataclass
class History:
    """Of one target on one device. Other hardware under the same name has a history of its own."""

    folder: Path
    settings: BenchmarkSettings
    _entries: dict[Path, Entry | None] = field(default_factory=dict)
    """Newest first, each read when first needed."""

    @classmethod
    def of(cls, root: Path, target: str, device: str, hardware: Hardware, settings: BenchmarkSettings) -> Self:
        folder = root / target / f"{slug_of(device)}-{key_of(hardware)[:8]}"
        return cls(folder, settings, dict.fromkeys(sorted(folder.glob("[0-9]*.json"), reverse=True)))

    def add(self, benchmarks: DeviceBenchmarks, app_version: str | None, library_sha256: str) -> None:
        entry = Entry(
            time=datetime.now(UTC), app_version=app_version, library_sha256=library_sha256, benchmarks=benchmarks
        )
        name = f"{entry.time:%Y%m%dT%H%M%S.%f}Z-{uuid.uuid4().hex[:6]}.json"
        files.write_text(self.folder / name, entry.model_dump_json(exclude=WITHOUT_DETAILS) + "\n")

    def baseline(
        self, slug: str, inputs: Mapping[str, str], options: SessionOptions, scenario: str | None = None
    ) -> Baseline | None:
        """From the latest model file and library that passed with these inputs and options."""
        latencies: dict[str, Latency] = {}
        latest = None
        for path, entry, latency in self._passes(slug, inputs, options, scenario):
            build = (entry.benchmarks.models[slug].sha256, entry.library_sha256, entry.app_version)
            latest = latest or build
            if build != latest or len(latencies) == BASELINE_ENTRIES:
                break
            latencies[path.name] = latency
        if not latencies:
            return None
        p50 = statistics.median(latency.p50_ms for latency in latencies.values())
        within_runs = statistics.median(latency.p75_ms - latency.p25_ms for latency in latencies.values())
        between_runs = statistics.median(abs(latency.p50_ms - p50) for latency in latencies.values())
        noise, share = max(within_runs, DEVIATIONS * between_runs), self.settings.max_slowdown
        limit = None if share is None else round(p50 * (1 + share) + noise, 6)
        return Baseline(p50_ms=round(p50, 6), noise_ms=round(noise, 6), limit_ms=limit, entries=tuple(latencies))

    def _passes(
        self, slug: str, inputs: Mapping[str, str], options: SessionOptions, scenario: str | None
    ) -> Iterator[tuple[Path, Entry, Latency]]:
        for path, entry in self._readable():
            scenarios = entry.benchmarks.models[slug].scenarios if slug in entry.benchmarks.models else ()
            model = next((each for each in scenarios if each.scenario == scenario), None)
            if model and model.inputs == inputs and self.settings.baseline_version in (None, entry.app_version):
                for trial in model.trials:
                    if trial.options == options and trial.measurement and not trial.regressed:
                        yield path, entry, trial.measurement.latency

    def _readable(self) -> Iterator[tuple[Path, Entry]]:
        for path, known in list(self._entries.items()):
            try:
                entry = self._entries[path] = known or Entry.read(path)
            except ValidationError as error:
                problem = f"{path} is damaged, or from another version of ortsmith. Restore or delete it."
                if self.settings.max_slowdown is not None:  # it may be the very baseline
                    raise OrtsmithError(problem) from error
                log.warning("%s", problem)
                del self._entries[path]
            else:
                yield path, entry
