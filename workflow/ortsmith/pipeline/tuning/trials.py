"""Measuring candidates with the runner."""

import statistics
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ortsmith.evaluation.runner.options import SessionOptions
from ortsmith.evaluation.runner.runner import RunError, Runner, Scenario
from ortsmith.evaluation.verify.steps import add_steps
from ortsmith.pipeline.tuning.candidates import Candidates
from ortsmith.plan.choices import Candidate
from ortsmith.plan.manifest import ModelVerdict

ROUNDS = 4
NS_PER_ROUND = 60e6
MOST_RUNS = 500
# No noise makes up for this much, so such a candidate sits the later rounds out.
HOPELESS = 1.5


def judged(candidate: Candidate, ort: Path, candidates: Candidates, runner: Runner) -> Candidate:
    cases, comparison = candidates.prepared.judging, candidates.comparison(candidate.steps)
    try:
        with runner.run(Scenario(ort, cases.inputs)) as recording:
            for case in range(cases.count):
                comparison.add_stored(cases.folder, case, recording.outputs(case))
        if not comparison.is_lost:
            add_steps(runner.run, ort, cases.folder, comparison)
    except RunError as error:
        return candidate.model_copy(update={"rejected": str(error)})
    verdict = ModelVerdict(cases=cases.count, samples="given", limits="", outputs=comparison.checks)
    figures = {
        "max_error": verdict.max_error,
        "cosine": verdict.cosine,
        "top1": verdict.top1,
        "accuracy": comparison.accuracy,
        "rejected": next(iter(comparison.problems), candidate.rejected),
    }
    return candidate.model_copy(update=figures)


@dataclass(frozen=True)
class Stopwatch:
    """Candidates take turns, and each keeps its quietest round."""

    orts: Mapping[int, Path]
    inputs: Path
    runner: Runner
    options: SessionOptions
    best_ns: dict[int, float]
    """Of those that run."""

    def time_roughly(self, indices: Collection[int]) -> None:
        self._round(index for index in indices if index in self.orts)
        self._round(index for index in indices if index in self.best_ns)

    def time_closely(self, indices: Collection[int]) -> None:
        for _ in range(ROUNDS):
            leader = min(self.best_ns[index] for index in indices)
            if len(close := [index for index in indices if self.best_ns[index] < HOPELESS * leader]) > 1:
                self._round(close)

    def _round(self, indices: Iterable[int]) -> None:
        for index in indices:
            known = self.best_ns.get(index)
            runs = min(MOST_RUNS, max(1, round(NS_PER_ROUND / max(1, known)))) if known else 1
            scenario = Scenario(
                self.orts[index],
                [self.inputs],
                options=self.options,
                warmups=min(2, runs),
                runs=runs,
                keeps_outputs=False,
            )
            with suppress(RunError), self.runner.run(scenario) as recording:
                time = statistics.median(recording.run_ns)
                self.best_ns[index] = min(time, known or time)
