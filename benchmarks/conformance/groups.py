"""Small groups of node tests, in which a kernel that is wrongly left out cannot hide behind another test's."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from benchmarks.conformance.trial import Candidate
from ortsmith.plan.operators.features import features_needed
from ortsmith.plan.operators.required import RequiredOperators
from ortsmith.plan.requirement import Features


@dataclass
class Group:
    """Operator sets with no operator in common, and every test that needs exactly one of them."""

    sets: list[RequiredOperators] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)

    @property
    def names(self) -> set[tuple[str, str]]:
        return {name for required in self.sets for name in required.names}


def deal(candidates: Sequence[Candidate], count: int, size: int, seed: int) -> list[Group]:
    """`count` groups of up to `size` operator sets, with as many different operators as they can hold.

    Sets that need other build flags form one more group, since every mix of flags is a cold build.
    """
    by_set = defaultdict(list)
    for candidate in candidates:
        by_set[candidate.required].append(candidate)
    pending = sorted(by_set, key=lambda required: required.text)
    random.Random(seed).shuffle(pending)
    plain, flagged = [Group() for _ in range(count)], Group()
    dealt: set[tuple[str, str]] = set()
    while pending:
        required = next((each for each in pending if not each.names <= dealt), pending[0])
        pending.remove(required)
        choices = [flagged] if needs_other_flags(required) else [group for group in plain if len(group.sets) < size]
        if apart := [group for group in choices if not group.names & required.names]:
            group = min(apart, key=lambda group: len(group.sets))
            group.sets.append(required)
            group.candidates += by_set[required]
            dealt |= required.names
    return [group for group in (*plain, flagged) if group.sets]


def needs_other_flags(required: RequiredOperators) -> bool:
    """ML operators are always on here, and the fast engine switches contrib operators in one source."""
    return features_needed(required).model_copy(update={"ml_ops": False, "contrib_ops": False}) != Features()
