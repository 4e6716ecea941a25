"""The wasm32 library against the one in onnxruntime-web, under Node."""

import gzip
from collections.abc import Iterator
from pathlib import Path

from benchmarks import latency
from benchmarks.project import Project
from benchmarks.workloads import DEFAULT, VAD
from ortsmith.base import archives
from ortsmith.evaluation.devices.local import NodeDevice
from ortsmith.evaluation.runner.runner import Runner
from ortsmith.runtime.finish import RUNNER
from ortsmith.tools.environments.node import PACKAGE, Node, fetch_package


def run(work: Path) -> Iterator[dict[str, object]]:
    project = Project(work / "web", target="wasm32", exceptions=True)
    project.configure({"magika": DEFAULT["magika"], **VAD})
    project.run("verify")
    results, plan = project.results, project.results.plan
    package = fetch_package(plan.config.onnxruntime, Node.find(plan.cache), plan.cache)
    archives.unpack(package, work / PACKAGE, PACKAGE, strip=2, keep=lambda name: name.startswith(project.library.stem))
    libraries = {"ortsmith": project.library, "stock": work / PACKAGE / project.library.name}
    for name, library in libraries.items():
        content = library.read_bytes()
        yield {"library": name, "bytes": len(content), "gzip": len(gzip.compress(content))}
    device = NodeDevice(plan)
    runners = [Runner(device, RUNNER, library) for library in libraries.values()]
    for slug, model in plan.models.items():
        times = latency.compare(
            runners, [results.shipped(project.target).model(slug)] * 2, results.conversion(model).inputs(0)
        )
        yield {"model": slug, "device": device.name, **times}
