"""Measuring candidates with the runner."""

import math
import statistics
from collections.abc import Collection, Mapping
from pathlib import Path

from ortsmith.evaluation.runner.options import SessionOptions
from ortsmith.evaluation.runner.runner import RunError, Runner, Scenario
from ortsmith.evaluation.verify.steps import add_steps
from ortsmith.pipeline.tuning.candidates import Candidates
from ortsmith.plan.choices import Candidate
from ortsmith.plan.manifest import ModelVerdict

ROUNDS = 5
NS_PER_ROUND = 60e6
FEWEST_RUNS, MOST_RUNS = 3, 500
# No noise makes up for this much, so such a candidate sits the later rounds out.
HOPELESS = 1.5


def judged(candidate: Candidate, ort: Path, candidates: Candidates, runner: Runner) -> Candidate:
    cases, comparison = candidates.prepared.judging, candidates.comparison(candidate.steps)
    try:
        with runner.run(Scenario(ort, cases.inputs)) as recording:
            for case in range(cases.count):
                comparison.add_stored(cases.folder, case, recording.outputs(case))
        add_steps(runner.run, ort, cases.folder, comparison)
    except RunError as error:
        return candidate.model_copy(update={"rejected": candidate.rejected or str(error)})
    verdict = ModelVerdict(cases=cases.count, samples="given", limits="", outputs=comparison.checks)
    figures = {
        "max_error": verdict.max_error,
        "cosine": verdict.cosine,
        "top1": verdict.top1,
        "accuracy": comparison.accuracy,
        "rejected": next(iter(comparison.problems), candidate.rejected),
    }
    return candidate.model_copy(update=figures)


def latencies(
    orts: Mapping[int, Path], eligible: Collection[int], inputs: Path, runner: Runner, options: SessionOptions
) -> dict[int, float]:
    """In milliseconds, of those that run. They take turns, and each keeps its quietest round."""

    def median(ort: Path, runs: int) -> float:
        try:
            with runner.run(Scenario(ort, [inputs], options=options, warmups=2, runs=runs)) as recording:
                return statistics.median(recording.run_ns)
        except RunError:
            return math.inf

    best = {index: time for index, ort in orts.items() if (time := median(ort, FEWEST_RUNS)) < math.inf}
    for number in range(ROUNDS):
        leader = min((time for index, time in best.items() if index in eligible), default=0)
        for index, time in best.items():
            if not number or (index in eligible and time < HOPELESS * leader):
                runs = min(MOST_RUNS, max(FEWEST_RUNS, round(NS_PER_ROUND / max(1, time))))
                best[index] = min(time, median(orts[index], runs))
    return {index: round(time / 1e6, 6) for index, time in best.items()}
