"""Time to the `verify` target from a cache that has compiled nothing."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import latency
from benchmarks.cost import compared
from benchmarks.project import Project, Recipe
from benchmarks.workloads import VISION
from ortsmith.base import files
from ortsmith.base.cache import Cache


def run(work: Path) -> Iterator[dict[str, object]]:
    project = Project(work / "builds")
    for folder in (project.folder, Cache.of_user().builds):
        files.remove(folder)
    project.configure(VISION)
    project.run("fetch")
    ours, recipe = project.run("verify"), Recipe(project, work)
    files.remove(recipe.folder)
    yield compared("cold build", ours, recipe.build())
    yield latency.sizes_and_latencies("vision", project, recipe)
