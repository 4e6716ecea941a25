"""What each kind of build weighs, and what training costs."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.project import Project
from benchmarks.workloads import TEXT, VISION
from ortsmith.evaluation.bench.timings import Benchmarks
from ortsmith.plan.manifest import Manifest

TRAINED = {
    "ocr": VISION["ocr"] | {"training": {"loss": "cross_entropy", "trainable": "fc*"}},
    "minilm": TEXT["minilm"] | {"training": {"loss": "mse", "learning_rate": 1e-5, "steps": 10}},
}


def run(work: Path) -> Iterator[dict[str, object]]:
    for kind in ("minimal", "extended", "full"):
        project = Project(work / f"kind-{kind}", exceptions=True, kind=kind)
        project.configure(VISION)
        project.run("verify")
        yield {"case": f"vision, {kind}", "bytes": project.library.stat().st_size}
    for name, model in TRAINED.items():
        project = Project(work / f"training-{name}", exceptions=True)
        project.configure({name: model})
        project.run("benchmark")
        verdict = Manifest.read(project.results.shipped(project.target).manifest).verification.models[name]
        timings = Benchmarks.read(project.results.benchmarks(project.target)).devices[0].models[name]
        yield {
            "case": f"training {name}",
            "bytes": project.library.stat().st_size,
            "shapes": timings.inputs,
            **verdict.model_dump()["training"] | {"trainable": len(verdict.training.trainable)},
            **timings.training[0].model_dump(),
        }
