"""Size and latency for the workloads and targets that the `builds` benchmark leaves out."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import latency
from benchmarks.project import Project, Recipe
from benchmarks.workloads import DEFAULT, TEXT, VISION


def run(work: Path) -> Iterator[dict[str, object]]:
    cases = (
        ("vision", VISION, Project(work / "vision-aarch64", target="linux-aarch64")),
        ("default", DEFAULT, Project(work / "default", exceptions=True)),
        ("text", TEXT, Project(work / "text")),
    )
    for case, models, project in cases:
        project.configure(models)
        project.run("verify")
        recipe = Recipe(project, work)
        recipe.build()
        yield latency.sizes_and_latencies(case, project, recipe)
