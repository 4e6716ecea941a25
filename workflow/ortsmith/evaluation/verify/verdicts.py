"""Runs shipped models on their stored cases and judges the outputs."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Protocol, get_args

from ortsmith.base import files, seals
from ortsmith.base.keys import file_digest, key_of
from ortsmith.base.package import code_key
from ortsmith.config.models import Level, Tolerance
from ortsmith.evaluation.devices.device import Device
from ortsmith.evaluation.runner.options import SessionOptions
from ortsmith.evaluation.runner.runner import Loading, RunError, Runner, Scenario
from ortsmith.evaluation.runner.trainer import Trainer
from ortsmith.evaluation.verify.training import with_training
from ortsmith.models.cases.compare import Comparison
from ortsmith.models.cases.limits import Limits
from ortsmith.models.cases.values import Value
from ortsmith.plan.conversion import ConversionFolder, ConvertedModel
from ortsmith.plan.manifest import Manifest, ModelVerdict, Status, Verification
from ortsmith.plan.plan import Plan, PlannedModel
from ortsmith.plan.shipment import Shipment


class Outputs(Protocol):
    def outputs(self, case: int) -> dict[str, Value]: ...


class ModelRunner(Protocol):
    """A program that runs models with a library, on a device."""

    @property
    def device(self) -> Device: ...

    @property
    def program(self) -> Path: ...

    @property
    def library(self) -> Path: ...

    def run(self, scenario: Scenario) -> AbstractContextManager[Outputs]: ...


def verify_model(
    runner: ModelRunner,
    ort: Path,
    conversion: ConversionFolder,
    tolerance: Tolerance | None = None,
    level: Level = "all",
) -> ModelVerdict:
    converted = ConvertedModel.read(conversion.record)
    limits = Limits.of(tolerance, converted.precision)
    inputs = [conversion.inputs(case) for case in range(converted.cases)]
    for loading in get_args(Loading):
        comparison = Comparison(limits, converted.random_outputs)
        try:
            with runner.run(Scenario(ort, inputs, loading, SessionOptions(optimization_level=level))) as recording:
                for case in range(converted.cases):
                    comparison.add_stored(conversion, case, recording.outputs(case))
            problems = comparison.problems if inputs else ("there is no case to run",)
        except RunError as error:
            problems = (str(error),)
        if problems:
            break
    return ModelVerdict(
        cases=converted.cases,
        samples=converted.samples,
        limits=str(limits),
        outputs=comparison.checks,
        accuracy=comparison.accuracy,
        problems=tuple(f"from memory only: {problem}" if loading == "memory" else problem for problem in problems),
    )


def _with_loadable(verdict: ModelVerdict, runner: ModelRunner, shipment: Shipment, model: PlannedModel) -> ModelVerdict:
    """A full build optimizes the `.onnx` file as it loads, so each level runs other kernels."""
    path, conversion = shipment.shipped.loadable(model.slug), shipment.results.conversion(model)
    for level in get_args(Level):
        found = verify_model(runner, path, conversion, model.settings.tolerance, level).problems
        if problems := [f"{path.name} at optimization level `{level}`: {problem}" for problem in found]:
            return verdict.model_copy(update={"problems": (*verdict.problems, *problems)})
    return verdict.model_copy(update={"onnx_levels": get_args(Level)})


def verify_on(device: Device, plan: Plan, target: str, threads: int = 1) -> Verification:
    """Verifies a target's shipped folder on any device, leaving the folder as it is."""
    shipment = Shipment.of(plan, target, threads)
    return verify_shipped(shipment, Manifest.read(shipment.shipped.manifest), device)


def verify_shipped(shipment: Shipment, manifest: Manifest, device: Device) -> Verification:
    return verify_with(Runner.of_shipped(shipment, device), shipment, manifest)


def verify_with(runner: ModelRunner, shipment: Shipment, manifest: Manifest, form: str = "shared") -> Verification:
    """Runs each model that has not already passed with the very same files, limits and device."""
    device = runner.device
    passed = shipment.results.work / "verified" / shipment.name / key_of(device.name, device.fingerprint, form)
    common = key_of(
        file_digest(runner.library),
        file_digest(runner.program),
        [file_digest(path) for path in shipment.results.attachments(shipment.name)],
        [digest for name, digest in manifest.files.items() if name.startswith("lib/")],
        manifest.session_config,
        code_key(),
    )

    def verdict_of(slug: str) -> tuple[str, ModelVerdict]:
        model = shipment.plan.models[slug]
        conversion, tolerance = shipment.results.conversion(model), model.settings.tolerance
        key = key_of(
            common,
            file_digest(shipment.shipped.model(slug)),
            _cases_key(conversion),
            tolerance,
            model.training_key,
            model.settings.training,
        )
        if earlier := seals.read_json(passed / key):
            return key, ModelVerdict.model_validate(earlier)
        verdict = verify_model(runner, shipment.shipped.model(slug), conversion, tolerance)
        if manifest.features.full:
            verdict = _with_loadable(verdict, runner, shipment, model)
        if model.training_key:
            verdict = with_training(verdict, replace(Trainer.of(shipment, device, model), library=runner.library))
        if not verdict.problems:
            seals.write_json(passed / key, verdict.model_dump(mode="json"))
        return key, verdict

    with ThreadPoolExecutor(shipment.threads) as pool:
        found = dict(zip(shipment.plan.models, pool.map(verdict_of, shipment.plan.models), strict=True))
    files.keep_only(passed, {key for key, _ in found.values()})
    verdicts = {slug: verdict for slug, (_, verdict) in found.items()}
    return Verification(
        status=min((verdict.status for verdict in verdicts.values()), key=get_args(Status).index),
        device=device.name,
        emulated=device.emulated,
        models=verdicts,
    )


def _cases_key(conversion: ConversionFolder) -> str:
    converted = ConvertedModel.read(conversion.record)
    kinds = (conversion.inputs, conversion.expected, conversion.labels)
    paths = [path(case) for case in range(converted.cases) for path in kinds]
    return key_of(converted, [file_digest(path) for path in paths if path.exists()])
