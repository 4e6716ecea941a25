"""Time to the `verify` target with nothing compiled, with new weights, with a model more, and with nothing changed."""

import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import onnx

from benchmarks import latency
from benchmarks.cost import Cost, compared, cost_of, median
from benchmarks.project import SNAKEMAKE, Project, Recipe
from benchmarks.workloads import VAD, VISION, Models
from ortsmith.base import files
from ortsmith.base.cache import Cache
from ortsmith.models.origin.fetch import model_file

REPEATS = 3


def run(work: Path) -> Iterator[dict[str, object]]:
    project = Project(work / "builds")
    for folder in (project.folder, Cache.of_user().builds, work / "ccache"):
        files.remove(folder)
    project.configure(VISION | VAD)
    project.run("fetch")
    plan = project.results.plan
    magika = project.folder / "magika.onnx"
    files.copy(model_file(plan.models["magika"], plan), magika)
    vision = VISION | {"magika": {"path": str(magika)}}

    project.configure(vision)
    cold, before = project.run("verify"), Recipe(project, work)
    files.remove(before.folder)
    yield compared("cold build", cold, before.build())
    yield latency.sizes_and_latencies("vision", project, before)

    retrained = []
    for _ in range(REPEATS):
        _retrain(magika)
        retrained.append(project.run("verify"))
    before = Recipe(project, work)
    yield compared("new weights", median(retrained), before.build())
    before.build(ccache=True)  # fills its cache
    yield compared("new weights, with ccache", median(retrained), before.build(ccache=True))

    added = median([_adding(project, vision) for _ in range(REPEATS)])
    project.configure(vision | VAD)
    project.run("verify")
    after = Recipe(project, work)
    yield compared("adding silero-vad, with ccache", added, after.build(ccache=True))
    # Without ccache, the recipe compiles the same sources again whatever its last config was.
    yield compared("adding silero-vad", added, after.build())
    yield latency.sizes_and_latencies("vision and vad", project, after)

    empty = work / "empty"
    files.write_text(empty / "Snakefile", "rule all:\n    input: 'Snakefile'\n")
    pairs = [(project.run("verify"), cost_of(SNAKEMAKE, empty, os.environ)) for _ in range(REPEATS)]
    ours, floor = (median(costs) for costs in zip(*pairs, strict=True))
    yield {"case": "no change", "ortsmith": asdict(ours), "empty workflow": asdict(floor)} | {
        "times the empty workflow": round(ours.wall_s / floor.wall_s, 2)
    }


def _adding(project: Project, models: Models) -> Cost:
    """Leaves the project and the cache as if the model had never been there."""
    builds = Cache.of_user().builds
    known = set(builds.rglob("*"))
    project.configure(models | VAD)
    cost = project.run("verify")
    results = project.results
    for path in [results.conversion(results.plan.models["vad"]).folder, *set(builds.rglob("*")) - known]:
        files.remove(path)
    project.configure(models)
    project.run("verify")
    return cost


def _retrain(path: Path) -> None:
    model = onnx.load(path)
    floats = [tensor for tensor in model.graph.initializer if tensor.data_type == onnx.TensorProto.FLOAT]
    largest = max(floats, key=lambda tensor: tensor.ByteSize())
    largest.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(largest) * 1.01, largest.name))
    onnx.save(model, path)
