"""Two libraries side by side: their bytes, and each model's latency on them."""

import statistics
from pathlib import Path

from benchmarks.project import Project, Recipe
from ortsmith.evaluation.devices.local import LocalDevice
from ortsmith.evaluation.runner.runner import Runner, Scenario
from ortsmith.plan.shipment import Shipment

ROUNDS = 21
SECONDS_PER_ROUND = 0.15


def sizes_and_latencies(case: str, project: Project, recipe: Recipe) -> dict[str, object]:
    libraries = (project.library, recipe.library)
    ours, upstream = (library.stat().st_size for library in libraries)
    row: dict[str, object] = {"case": case, "target": project.target, "exceptions": project.exceptions}
    row |= {"bytes": ours, "upstream bytes": upstream, "size ratio": round(ours / upstream, 3)}
    results = project.results
    if not results.plan.targets[project.target].target.is_native:
        return row | {"latency": "not measured: the target is emulated"}
    program = Shipment.of(results.plan, project.target).runtime.runner
    runners, theirs = [Runner(LocalDevice(), program, library) for library in libraries], recipe.results
    for slug, model in results.plan.models.items():
        files = [
            results.shipped(project.target).model(slug),
            theirs.conversion(theirs.plan.models[slug]).ort(project.target),
        ]
        row[f"latency of {slug}"] = compare(runners, files, results.conversion(model).inputs(0))
    return row


def compare(runners: list[Runner], models: list[Path], inputs: Path) -> dict[str, float]:
    """The libraries take turns, so that both meet the same noise. The ratio is the median over the rounds."""

    def median_ms(runner: Runner, model: Path, runs: int) -> float:
        with runner.run(Scenario(model, [inputs], warmups=5, runs=runs)) as recording:
            return statistics.median(recording.run_ns) / 1e6

    runs = max(30, round(SECONDS_PER_ROUND * 1000 / median_ms(runners[0], models[0], 30)))
    rounds = [[median_ms(*each, runs) for each in zip(runners, models, strict=True)] for _ in range(ROUNDS)]
    ours, upstream = (statistics.median(times) for times in zip(*rounds, strict=True))
    ratio = statistics.median(mine / theirs for mine, theirs in rounds)
    return {"ms": round(ours, 4), "upstream ms": round(upstream, 4), "ratio": round(ratio, 3)}
