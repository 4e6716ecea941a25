"""How many planted faults verification catches, in real models with no samples."""

import itertools
import random
import shutil
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.faults import PATCH, Fault, faults_of
from benchmarks.project import CORES, Project
from benchmarks.workloads import TEXT, VAD, VISION, Models
from ortsmith.base import files
from ortsmith.base.keys import file_digest
from ortsmith.base.processes import Command
from ortsmith.evaluation.devices.device import Exit
from ortsmith.evaluation.devices.local import LocalDevice
from ortsmith.evaluation.runner.runner import RunError, Runner, Scenario
from ortsmith.evaluation.verify.verdicts import Subject, run_whole, verify_model
from ortsmith.models.cases.generate import Generator
from ortsmith.models.cases.values import read_values, write_values
from ortsmith.models.graph.onnx_file import read_onnx_file
from ortsmith.models.origin.fetch import model_file
from ortsmith.plan.shipment import Shipment

SEED = 0
EACH_KIND = 15
"""Faults that change an output, for each model."""
UNSEEN_CASES = range(100, 104)

Row = dict[str, object]


@dataclass(frozen=True)
class WithWrongKernel(LocalDevice):
    fault: str

    def execute(self, command: Command, folder: Path, seconds: float) -> Exit:
        return super().execute(["env", f"WRONG_KERNEL={self.fault}", *command], folder, seconds)


def run(work: Path) -> Iterator[Row]:
    project = Project(work / "mutations", exceptions=True)
    files.write_text(project.folder / "fault.patch", PATCH)
    project.configure(VISION | VAD | TEXT | _static_int8(work), source={"patches": ["fault.patch"]})
    project.run("verify")
    shipment, total = Shipment.of(project.results.plan, project.target), Counter[str]()
    for slug in shipment.plan.models:
        counts = Counter[str]()
        for fault, outcome in Mutations(shipment, slug, project.folder / "faults").outcomes():
            counts[outcome] += 1
            if outcome == "missed":
                yield {"case": slug, "missed": fault.kind, "fault": fault.what}
        total += counts
        yield {"case": slug, **counts}
    caught = total["caught as a whole"] + total["caught only node by node"]
    yield {"case": "all", **total, "share caught": round(caught / (caught + total["missed"]), 4)}


def _static_int8(work: Path) -> Models:
    """The vision workload's text classifier, as a user would bring it: quantized elsewhere, and with no samples."""
    project, ocr = Project(work / "quantizing"), VISION["ocr"]
    project.folder.mkdir(parents=True, exist_ok=True)
    np.savez(project.folder / "x.npz", x=np.random.default_rng(SEED).uniform(-1, 1, (16, 3, 48, 192)))
    project.configure({"ocr": ocr | {"samples": "x.npz", "optimize": "static_int8", "tolerance": {"min_cosine": 0}}})
    project.run("convert")
    results = project.results
    (quantized,) = results.conversion(results.plan.models["ocr"]).optimized.glob("*@*.onnx")
    return {"ocr-int8": {"path": str(shutil.copy(quantized, work / "ocr-int8.onnx")), "shapes": ocr["shapes"]}}


class Mutations:
    def __init__(self, shipment: Shipment, slug: str, scratch: Path) -> None:
        self._subject, self._scratch = Subject.of(shipment, slug), scratch
        self._runner = Runner.of_shipped(shipment, LocalDevice())
        subject, model = self._subject, shipment.plan.models[slug]
        self._cases = [subject.conversion.inputs(0), *map(subject.folder.inputs, range(len(subject.checks.variations)))]
        generator = Generator(read_onnx_file(model_file(model, shipment.plan), slug, scratch), {})
        shapes = {name: np.asarray(value).shape for name, value in read_values(self._cases[0]).items()}
        for number in UNSEEN_CASES:
            write_values(path := scratch / f"{number}.inputs", generator.draw(shapes, number, tame=False))
            self._cases.append(path)
        self._right = self._digests(self._runner, subject.path)

    def outcomes(self) -> Iterator[tuple[Fault, str]]:
        with ThreadPoolExecutor(CORES) as pool:
            for faults in faults_of(self._subject.path, random.Random(SEED)).values():
                waiting, counted = iter(faults[: 5 * EACH_KIND]), 0
                while batch := [*itertools.islice(waiting, EACH_KIND - counted)]:
                    for fault, outcome in zip(batch, pool.map(self._outcome, batch), strict=True):
                        counted += outcome.startswith(("caught", "missed"))
                        yield fault, outcome

    def _digests(self, runner: Runner, ort: Path) -> list[str]:
        with runner.run(Scenario(ort, self._cases)) as recording:
            return [file_digest(recording.folder / f"{case}.outputs") for case in range(len(self._cases))]

    def _outcome(self, fault: Fault) -> str:
        """A fault counts if it changes one bit of an output, on verification's inputs or on others."""
        subject = replace(self._subject, path=self._scratch / f"{id(fault)}.ort")
        runner = replace(self._runner, device=WithWrongKernel(fault.kernel)) if fault.kernel else self._runner
        fault.plant(self._subject.path, subject.path)
        try:
            if self._digests(runner, subject.path) == self._right:
                return "no output changes"
            original, wrong, _ = run_whole(runner, subject)
            if original.problems or wrong:
                return "caught as a whole"
            return "caught only node by node" if verify_model(runner, subject).problems else "missed"
        except RunError:
            return "does not run"
        finally:
            subject.path.unlink()
