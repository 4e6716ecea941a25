"""A model that has been read and checked, with the cases that every conversion of it must pass."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from ortsmith.base.errors import did_you_mean
from ortsmith.models.cases.scenarios import store_scenarios
from ortsmith.models.cases.store import Cases, store_cases
from ortsmith.models.checks.preflight import preflight
from ortsmith.models.graph.onnx_file import OnnxFile, read_onnx_file
from ortsmith.models.ort.faults import OPTIMIZERS, guarded
from ortsmith.models.proof.noise import seeded
from ortsmith.models.proof.prove import Prover
from ortsmith.plan.conversion import ConversionFolder
from ortsmith.plan.fusing import fusing_families
from ortsmith.plan.plan import Plan, PlannedModel

FEW_SAMPLES = "the samples are too few to keep some apart, so the same ones calibrate and judge"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PreparedModel:
    original_bytes: int
    file: OnnxFile
    """With the inputs and outputs that `optimize` asks for, and no other change."""
    judging: Cases
    set_apart: Cases
    """For calibration. There are none if the samples are too few."""
    prover: Prover

    @property
    def calibration(self) -> Cases:
        return self.set_apart if self.set_apart.count else self.judging


def prepare_model(path: Path, model: PlannedModel, plan: Plan, cases: ConversionFolder, scratch: Path) -> PreparedModel:
    file = original = read_onnx_file(path, model.where, scratch)
    preflight(file, plan.families)
    for change in file.changes:
        log.warning("%s: %s.", model.where, change)
    own = model.settings.convert
    file = guarded(
        replace(file, level=own.level, allows_growth=own.allow_growth).without(dict.fromkeys(own.leave_out, ""))
    )
    for name in own.leave_out:
        if name not in OPTIMIZERS:
            log.warning(
                "%s.convert.leave_out: `%s` may be no optimizer.%s", model.where, name, did_you_mean(name, OPTIMIZERS)
            )
    if steps := model.settings.interface_steps:
        from ortsmith.models.transforms.step_runner import StepRunner, reported  # slow to import

        with reported(model.where):
            file = StepRunner(file, scratch / "interface").graph(steps, plan.families[0])
    dropped = {each.name for each in original.inputs} - {each.name for each in file.inputs}
    calibration = ConversionFolder(scratch / "calibration")
    reference = seeded(file, scratch / "seeded")
    judging, apart = store_cases(reference, model.settings, cases, calibration.folder, dropped)
    store_scenarios(reference, model.settings, cases, dropped)
    fusing = fusing_families(plan.config, model.settings, (each.target for each in plan.targets.values()))
    prover = Prover(file, Cases(cases, judging), plan.config.convert, model.settings.tolerance, scratch, fusing)
    if model.settings.optimize:  # its steps run optimizers too
        file = prover.mended(file, plan.families[0])
    return PreparedModel(original.bytes, file, prover.cases, Cases(calibration, apart), prover)
