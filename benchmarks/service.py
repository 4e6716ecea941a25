"""The example language service on the minimal wheel, on the stock wheel, and on a pickled scikit-learn pipeline."""

import json
import os
import pickle
import runpy
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from importlib.metadata import version
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import psutil
import yaml

from benchmarks.project import Project
from benchmarks.serving import EXAMPLE, Environment, Service, installed_bytes, serving
from ortsmith.base import files
from ortsmith.base.package import PROJECT

MODELS = PROJECT / "models"
STARTS = 5
REQUESTS = {1: 1000, 256: 100}
"""How many are timed, by the number of texts in each."""


@dataclass(frozen=True)
class Variant:
    name: str
    environment: Environment
    runtime: str
    """Matches its folders in `site-packages`."""
    model: Path
    app: Path = EXAMPLE / "main.py"

    def start(self) -> AbstractContextManager[Service]:
        return serving(self.environment, self.model, self.app)


def run(work: Path) -> Iterator[dict[str, object]]:
    script = runpy.run_path(str(MODELS / "make_langid.py"))
    variants = _variants(work / "service", script["train"]())
    samples = script["SAMPLES"]
    starts = [[_seconds_to_answer(variant, samples) for variant in variants] for _ in range(STARTS)]
    with ExitStack() as stack:
        services = [stack.enter_context(variant.start()) for variant in variants]
        latencies = {size: _latencies(services, list(islice(cycle(samples), size))) for size in REQUESTS}
        memory = [psutil.Process(service.pid).memory_info().rss for service in services]
    for number, variant in enumerate(variants):
        yield {
            "case": variant.name,
            "model bytes": variant.model.stat().st_size,
            "runtime bytes": installed_bytes(variant.environment.packages, variant.runtime),
            "environment bytes": installed_bytes(variant.environment.packages),
            "resident bytes": memory[number],
            "start-up s": round(median(seconds[number] for seconds in starts), 3),
        } | {f"ms for {size}": round(times[number] * 1000, 3) for size, times in latencies.items()}


def _variants(folder: Path, pipeline: object) -> list[Variant]:
    config = yaml.safe_load((EXAMPLE / "config/config.yaml").read_bytes())
    config["models"]["langid"] = {
        key: os.path.normpath(EXAMPLE / path) for key, path in config["models"]["langid"].items()
    }
    files.write_text(folder / "config/config.yaml", yaml.safe_dump(config))
    project = Project(folder)
    project.run("verify")
    shipped = project.results.shipped(project.target)
    pickled = folder / "langid.pickle"
    pickled.write_bytes(pickle.dumps(pipeline))

    def environment(name: str, requirement: str | Path) -> Environment:
        return Environment.create(folder / name, "-r", EXAMPLE / "requirements.txt", requirement)

    minimal = environment("minimal", next(shipped.folder.glob("wheels/*.whl")))
    stock = environment("stock", f"onnxruntime=={project.results.plan.config.onnxruntime}")
    scikit = environment("scikit", f"scikit-learn=={version('scikit-learn')}")
    return [
        Variant("minimal wheel", minimal, "onnxruntime*", shipped.model("langid")),
        Variant("stock wheel", stock, "onnxruntime*", MODELS / "langid.onnx"),
        Variant("scikit-learn", scikit, "s[ck][il]*", pickled, Path(__file__).with_name("pickled.py")),
    ]


def _seconds_to_answer(variant: Variant, samples: dict[str, str]) -> float:
    start = time.perf_counter()
    with variant.start() as service:
        predictions = service.predict(list(samples))
        seconds = time.perf_counter() - start
    if [prediction["language"] for prediction in predictions] != list(samples.values()):
        raise RuntimeError(f"{variant.name} answers wrongly: {predictions}")
    return seconds


def _latencies(services: list[Service], texts: list[str]) -> list[float]:
    """Medians. The services take turns, so that a busy moment slows them alike."""
    body = json.dumps({"texts": texts}).encode()

    def seconds(service: Service) -> float:
        start = time.perf_counter()
        status, answer = service.post(body)
        if status != 200:
            raise RuntimeError(f"the service answered {status}: {answer!r}")
        return time.perf_counter() - start

    rounds = [[seconds(service) for service in services] for _ in range(REQUESTS[len(texts)])]
    return [median(times) for times in zip(*rounds, strict=True)]
