"""Time to the `verify` target: cold, with new weights, with a model more, and with nothing changed."""

import os
import statistics
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import onnx

from benchmarks import latency
from benchmarks.cost import Cost, cost_of
from benchmarks.project import SNAKEMAKE, Project, Recipe
from benchmarks.workloads import VAD, VISION
from ortsmith.base import files
from ortsmith.base.cache import Cache
from ortsmith.models.origin.fetch import model_file

REPEATS = 5


def run(work: Path) -> Iterator[dict[str, object]]:
    project = Project(work / "builds")
    for folder in (project.folder, Cache.of_user().builds):
        files.remove(folder)
    project.configure(VISION | VAD)
    project.run("fetch")
    plan = project.results.plan
    magika = project.folder / "magika.onnx"
    files.copy(model_file(plan.models["magika"], plan), magika)
    vision = VISION | {"magika": {"path": str(magika)}}

    project.configure(vision)
    ours = project.run("verify")
    files.remove(Recipe(project, work).folder)
    yield _compared("cold build", ours, Recipe(project, work).build())
    yield latency.sizes_and_latencies("vision", project, Recipe(project, work))

    retrained = []
    for _ in range(REPEATS):
        _retrain(magika)
        retrained.append(project.run("verify"))
    yield _compared("new weights", _median(retrained), Recipe(project, work).build())

    project.configure(vision | VAD)
    yield _compared("adding silero-vad", project.run("verify"), Recipe(project, work).build())
    yield latency.sizes_and_latencies("vision and vad", project, Recipe(project, work))

    empty = work / "empty"
    files.write_text(empty / "Snakefile", "rule all:\n    input: 'Snakefile'\n")
    pairs = [(project.run("verify"), cost_of(SNAKEMAKE, empty, os.environ)) for _ in range(REPEATS)]
    ours, floor = (_median(list(costs)) for costs in zip(*pairs, strict=True))
    yield {"case": "no change", "ortsmith": asdict(ours), "empty workflow": asdict(floor)} | {
        "times the empty workflow": round(ours.wall_s / floor.wall_s, 2)
    }


def _median(costs: list[Cost]) -> Cost:
    middle = statistics.median_low(cost.wall_s for cost in costs)
    return next(cost for cost in costs if cost.wall_s == middle)


def _compared(case: str, ours: Cost, upstream: Cost) -> dict[str, object]:
    return {
        "case": case,
        "ortsmith": asdict(ours),
        "upstream": asdict(upstream),
        "times faster": round(upstream.wall_s / ours.wall_s, 1),
        "times less CPU": round(upstream.cpu_s / ours.cpu_s, 1),
    }


def _retrain(path: Path) -> None:
    model = onnx.load(path)
    floats = [tensor for tensor in model.graph.initializer if tensor.data_type == onnx.TensorProto.FLOAT]
    largest = max(floats, key=lambda tensor: tensor.ByteSize())
    largest.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(largest) * 1.01, largest.name))
    onnx.save(model, path)
