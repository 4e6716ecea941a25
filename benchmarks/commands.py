"""Time and memory of every stage and command: for one small model, 200 of them, and one of 1 GiB."""

import os
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np
import onnx

from benchmarks.cost import cost_of
from benchmarks.project import Project
from ortsmith.base import files

STAGES = ("convert", "operators", "source", "build", "verify", "benchmark", "report", "all")
COMMANDS = {
    "init": ["init", "new"],
    "doctor": ["doctor"],
    "explain": ["explain"],
    "operators": ["operators", "models"],
    "check": ["check", "models/m0.onnx", "results"],
    "cache": ["cache"],
}
# Models, layers and width. All need the same runtime.
INPUTS = {"small": (1, 1, 64), "200 models": (200, 1, 64), "1 GiB": (1, 16, 4096)}


def run(work: Path, inputs: tuple[str, ...] = tuple(INPUTS)) -> Iterator[dict[str, object]]:
    """Each stage runs after the one before it, so its figures are its own. `all` finds nothing to do."""
    _project(work, *INPUTS["small"]).run("build")
    for name in inputs:
        project = _project(work, *INPUTS[name])
        for stage in STAGES:
            yield {"input": name, "stage": stage, **asdict(project.run(stage))}
        for command, arguments in COMMANDS.items():
            cost = cost_of([sys.executable, "-m", "ortsmith.cli.main", *arguments], project.folder, os.environ)
            yield {"input": name, "command": command, **asdict(cost)}
        files.remove(project.folder)


def _project(work: Path, count: int, layers: int, width: int) -> Project:
    project = Project(work / "commands", exceptions=True)
    files.remove(project.folder)
    project.configure({f"m{number}": {"path": f"models/m{number}.onnx"} for number in range(count)})
    (project.folder / "models").mkdir()
    for number in range(count):
        _write_model(project.folder / f"models/m{number}.onnx", layers, width, np.random.default_rng(number))
    return project


def _write_model(path: Path, layers: int, width: int, random: np.random.Generator) -> None:
    """One layer at a time: a child's peak memory starts at its parent's."""
    body = "\n".join(f"x{layer + 1} = MatMul(x{layer}, w{layer})" for layer in range(layers))
    graph = f"g (float[1,{width}] x0) => (float[1,{width}] x{layers}) {{ {body} }}"
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {graph}')
    with path.with_suffix(".data").open("wb") as data:
        for layer in range(layers):
            weights = random.standard_normal((width, width), dtype=np.float32)
            weights /= width**0.5
            tensor = model.graph.initializer.add(name=f"w{layer}", data_type=onnx.TensorProto.FLOAT, dims=weights.shape)
            tensor.data_location = onnx.TensorProto.EXTERNAL
            for key, value in (("location", f"{path.stem}.data"), ("offset", data.tell()), ("length", weights.nbytes)):
                tensor.external_data.add(key=key, value=str(value))
            data.write(weights.data)
    path.write_bytes(model.SerializeToString())
