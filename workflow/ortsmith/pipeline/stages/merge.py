"""Decides what each target's runtime must be able to run."""

from ortsmith.pipeline.job import Job
from ortsmith.pipeline.publishing import outdated
from ortsmith.pipeline.publishing.ledger import Ledger
from ortsmith.pipeline.requirements import requirements_of
from ortsmith.plan.operators.parse import parse_operators
from ortsmith.plan.operators.required import union


def merge(job: Job) -> None:
    results = job.results
    requirements = requirements_of(results)
    keys = {name: each.runtime_key(job.plan.targets[name]) for name, each in requirements.targets.items()}
    for target, key in keys.items():
        if not results.source_stamp(target, results.source_key(key)).exists():
            outdated.withdraw_source(results, target)
    outdated.keep_logs(results, "source", [f"{target}-{results.source_key(key)}" for target, key in keys.items()])
    for step in ("build", "restore"):
        outdated.keep_logs(results, step, [f"{target}-{key}" for target, key in keys.items()])
    merged = union(parse_operators(each.operators, name) for name, each in requirements.targets.items())
    with Ledger.of_operators(results).replacing() as draft:
        draft.write_text(results.operators, merged.text)
        requirements.write(draft.at(results.requirements))
