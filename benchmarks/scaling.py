"""Time and memory to the `verify` target for 20 and 200 small models, with their runtime in the cache."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np
import onnx

from benchmarks.project import Project
from ortsmith import files


def run(work: Path) -> Iterator[dict[str, object]]:
    _project(work, 1).run("verify")
    for count in (20, 200):
        project = _project(work, count)
        yield {"models": count, "first run": asdict(project.run("verify")), "no change": asdict(project.run("verify"))}


def _project(work: Path, count: int) -> Project:
    project = Project(work / f"scaling-{count}")
    files.remove(project.folder)
    project.configure({f"m{number}": {"path": f"m{number}.onnx"} for number in range(count)})
    for number in range(count):
        model = onnx.parser.parse_model(
            '<ir_version: 8, opset_import: ["" : 17]> g (float[1,64] x) => (float[1,64] y) { y = MatMul(x, w) }'
        )
        weights = np.random.default_rng(number).standard_normal((64, 64), dtype=np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
        onnx.save(model, project.folder / f"m{number}.onnx")
    return project
