"""The full run: every node test in one runtime, and then in small groups."""

import re
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from benchmarks.conformance.groups import deal
from benchmarks.conformance.suite import node_tests
from benchmarks.conformance.trial import Candidate, Trial
from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError

GROUPS, GROUP_SIZE, SEED = 20, 8, 0


def run(work: Path, cases: str) -> Iterator[dict[str, object]]:
    """A case is the group `all`, or a small one's number."""
    trial = Trial(work / "conformance", Cache.of_user())
    tests = node_tests(trial.cache)
    candidates, refusals = trial.convert(tests)
    yield {
        "node tests": len(tests),
        "refused, and fail on the wheel too": sum(not refusal.passes_on_wheel for refusal in refusals),
        "refused, but pass on the wheel": {each.test.name: each.message for each in refusals if each.passes_on_wheel},
        "converted, but fail on the wheel": [each.test.name for each in candidates if not each.passes_on_wheel],
    }
    groups = {"all": candidates}
    groups |= {str(number): group.candidates for number, group in enumerate(deal(candidates, GROUPS, GROUP_SIZE, SEED))}
    failed = set()
    for name, members in groups.items():
        if not re.search(cases, name):
            continue
        outcome = trial.run(members, candidates)
        failed.update(outcome.failures)
        yield {"group": name, **_counts(members), **asdict(outcome)}
    if failed:
        raise OrtsmithError(f"These node tests failed: {', '.join(sorted(failed))}.")


def _counts(members: list[Candidate]) -> dict[str, int]:
    return {
        "tests": len(members),
        "operator sets": len({each.required for each in members}),
        "operators": len({name for each in members for name in each.required.names}),
    }
