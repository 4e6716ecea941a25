"""Picking the best of the measured candidates."""

import math
from collections.abc import Sequence

from ortsmith.config.optimize import Objective
from ortsmith.plan.choices import Candidate

# Closer than this, timings say nothing and sizes matter little.
TIE = 0.03
# Accuracy is given up only for this much.
LOSSY_GAIN = 0.1


def best_of(candidates: Sequence[Candidate], objective: Objective) -> Candidate | None:
    """Among those that tie: no transform, else the best by the other objective."""
    eligible = [each for each in candidates if not each.rejected]
    if not eligible:
        return None
    exact = min((_cost(each, objective) for each in eligible if not _is_lossy(each)), default=math.inf)
    eligible = [each for each in eligible if not _is_lossy(each) or _cost(each, objective) <= exact * (1 - LOSSY_GAIN)]
    lowest = min(_cost(each, objective) for each in eligible)
    tied = [each for each in eligible if _cost(each, objective) <= lowest * (1 + TIE)]
    other: Objective = "size" if objective == "latency" else "latency"
    return min(tied, key=lambda each: (bool(each.steps), _cost(each, other)))


def with_reason(candidate: Candidate, winner: Candidate, objective: Objective) -> Candidate:
    if candidate.rejected or candidate.steps == winner.steps:
        return candidate
    ratio = _cost(candidate, objective) / _cost(winner, objective)
    if ratio > 1 + TIE:
        reason = f"{ratio:.2f} times the chosen one's {objective}"
    elif _is_lossy(candidate) and not _is_lossy(winner):
        reason = f"it is lossy, and gains less than {LOSSY_GAIN:.0%}"
    else:
        reason = "it ties with the chosen one"
    return candidate.model_copy(update={"rejected": reason})


def _is_lossy(candidate: Candidate) -> bool:
    return any(step.is_lossy for step in candidate.steps)


def _cost(candidate: Candidate, objective: Objective) -> float:
    if objective == "size":
        return candidate.total_bytes
    return math.inf if candidate.latency_ms is None else candidate.latency_ms
