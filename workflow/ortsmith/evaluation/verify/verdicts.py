"""Runs shipped models on their stored cases and judges the outputs."""

import itertools
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol, Self, get_args

from ortsmith.base import files, seals
from ortsmith.base.keys import file_digest, key_of
from ortsmith.base.package import code_key
from ortsmith.config.models import Level
from ortsmith.config.tolerance import Tolerance
from ortsmith.evaluation.devices.device import Device
from ortsmith.evaluation.runner.options import SessionOptions
from ortsmith.evaluation.runner.runner import Loading, RunError, Runner, Scenario
from ortsmith.evaluation.runner.trainer import Trainer
from ortsmith.evaluation.verify.nodes import Outputs, first_wrong_node
from ortsmith.evaluation.verify.steps import add_steps
from ortsmith.evaluation.verify.training import with_training
from ortsmith.models.cases.compare import Comparison
from ortsmith.models.cases.gate import Gate
from ortsmith.models.cases.limits import DEFAULTS, GROSS, STEADY, Limits
from ortsmith.models.cases.values import Value, read_values
from ortsmith.plan.checks import Checks, ChecksFolder, Precision
from ortsmith.plan.choices import Transformed
from ortsmith.plan.conversion import ConversionFolder, ConvertedModel
from ortsmith.plan.manifest import Manifest, ModelVerdict, Status, Verification
from ortsmith.plan.plan import Plan
from ortsmith.plan.shipment import Shipment


class ModelRunner(Protocol):
    """A program that runs models with a library, on a device."""

    @property
    def device(self) -> Device: ...

    @property
    def program(self) -> Path: ...

    @property
    def library(self) -> Path: ...

    def run(self, scenario: Scenario) -> AbstractContextManager[Outputs]: ...


@dataclass(frozen=True)
class Subject:
    """A model file to verify, and what it is held to."""

    path: Path
    conversion: ConversionFolder
    ort_name: str
    tolerance: Tolerance | None = None
    is_lossy: bool = False

    @classmethod
    def of(cls, shipment: Shipment, slug: str) -> Self:
        model = shipment.plan.models[slug]
        conversion = shipment.results.conversion(model)
        steps = Transformed.at(conversion.transforms).steps.get(shipment.name, ())
        name, is_lossy = model.ort_name(shipment.target), any(step.is_lossy for step in steps)
        return cls(shipment.shipped.model(slug), conversion, name, model.settings.tolerance, is_lossy)

    @cached_property
    def converted(self) -> ConvertedModel:
        return ConvertedModel.read(self.conversion.record)

    @property
    def folder(self) -> ChecksFolder:
        return self.conversion.checks(self.converted.checked_as[self.ort_name])

    @cached_property
    def checks(self) -> Checks:
        return Checks.read(self.folder.record)

    @cached_property
    def gate(self) -> Gate:
        """On its distance from the original model."""
        return Gate(self.tolerance, self.checks.precision, self.conversion)


def verify_model(runner: ModelRunner, subject: Subject) -> ModelVerdict:
    """Is the runtime right for the shipped model, and is that model close enough to the original?"""
    checks = subject.checks
    original, wrong, first = run_whole(runner, subject)
    if original.checks and (node := first_wrong_node(runner.run, subject.path, subject.folder, checks)):
        wrong = (node, *wrong)
    far = (*original.problems, *checks.problems)
    if not (wrong or far):
        wrong = tuple(f"from memory only: {problem}" for problem in _from_memory(runner, subject, first))
    unchecked = [each for each in original.checks if subject.is_lossy and each.not_compared not in (None, "random")]
    wrong += tuple(
        f"output `{each.name}` is {each.not_compared}, so its tolerance was not checked. Give other `samples`"
        for each in unchecked
    )
    return ModelVerdict(
        cases=subject.converted.cases,
        samples=subject.converted.samples,
        limits=str(subject.gate),
        outputs=original.checks,
        accuracy=original.accuracy,
        measures=original.measures,
        problems=(*wrong, *far),
        tolerance_helps=bool(far) and not wrong and original.is_tolerable,
        doubts=checks.doubts,
        coverage=checks.coverage,
        left_out={name: why for name, why in checks.left_out.items() if why},
    )


def _from_memory(runner: ModelRunner, subject: Subject, by_path: Mapping[str, Value]) -> tuple[str, ...]:
    comparison = Comparison(lambda _: DEFAULTS["float32"], subject.checks.random_outputs)
    try:
        with runner.run(Scenario(subject.path, [subject.conversion.inputs(0)], "memory")) as recording:
            comparison.add(0, recording.outputs(0), by_path)
    except RunError as error:
        return (str(error),)
    return comparison.problems


class WholeRun(NamedTuple):
    original: Comparison
    """With the original model."""
    wrong: tuple[str, ...]
    """What is wrong besides."""
    first: Mapping[str, Value] = {}
    """The first case's outputs."""


def run_whole(
    runner: ModelRunner,
    subject: Subject,
    variations: Mapping[Precision, Limits] | None = STEADY,
    loading: Loading = "path",
    level: Level = "all",
) -> WholeRun:
    """`variations` gives their limits, or is None to leave them out."""
    conversion, folder, checks = subject.conversion, subject.folder, subject.checks
    count, labels = subject.converted.cases, checks.variations if variations else ()
    inputs = [*map(conversion.inputs, range(count)), *map(folder.inputs, range(len(labels)))]
    original = subject.gate.comparison(checks.random_outputs)
    shipped = Comparison(lambda name: (variations or STEADY)[checks.precision[name]])
    try:
        with runner.run(Scenario(subject.path, inputs, loading, SessionOptions(optimization_level=level))) as recording:
            for case in range(count):
                original.add_stored(conversion, case, recording.outputs(case))
            for number, label in enumerate(labels):
                actual, expected = recording.outputs(count + number), read_values(folder.expected(number))
                shipped.add(f"with {label}", {name: actual[name] for name in expected if name in actual}, expected)
            first = recording.outputs(0)
        if variations:
            add_steps(runner.run, subject.path, conversion, original)
        return WholeRun(original, shipped.problems, first)
    except RunError as error:
        return WholeRun(original, (str(error),))


def whole_problems(runner: ModelRunner, subject: Subject) -> tuple[str, ...]:
    """For a provider, which joins nodes as it likes. One that needs a tolerance is too coarse for the usual limits."""
    original, wrong, _ = run_whole(runner, subject, dict.fromkeys(STEADY, GROSS) if subject.tolerance else STEADY)
    return (*original.problems, *wrong)


def _with_loadable(verdict: ModelVerdict, runner: ModelRunner, subject: Subject) -> ModelVerdict:
    """A full build optimizes the `.onnx` file as it loads, so each level runs other kernels."""
    for level, loading in itertools.product(get_args(Level), get_args(Loading)):
        original, wrong, _ = run_whole(runner, subject, None, loading=loading, level=level)
        start = f"{subject.path.name} at optimization level `{level}`"
        if problems := [f"{start}: {problem}" for problem in (*wrong, *original.problems)]:
            return verdict.model_copy(update={"problems": (*verdict.problems, *problems), "tolerance_helps": False})
    doubts = [
        f"a session that loads {subject.path.name} runs {name}. Ship the `.ort` file" for name in verdict.left_out
    ]
    return verdict.model_copy(update={"onnx_levels": get_args(Level), "doubts": (*verdict.doubts, *doubts)})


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
        subject = Subject.of(shipment, slug)
        key = key_of(
            common,
            file_digest(shipment.shipped.model(slug)),
            _cases_key(subject),
            subject.tolerance,
            model.ingredients.get("tolerance.metric"),
            model.training_key,
            model.settings.training,
        )
        if earlier := seals.read_json(passed / key):
            return key, ModelVerdict.model_validate(earlier)
        verdict = verify_model(runner, subject)
        if manifest.features.full:
            verdict = _with_loadable(verdict, runner, replace(subject, path=shipment.shipped.loadable(slug)))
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


def _cases_key(subject: Subject) -> str:
    conversion = subject.conversion
    kinds = (conversion.inputs, conversion.expected, conversion.labels)
    paths = [path(case) for case in range(subject.converted.cases) for path in kinds]
    paths += [
        *sorted(subject.folder.folder.iterdir()),
        conversion.stepping,
        conversion.roles,
        *sorted(conversion.rollouts.glob("*/*")),
    ]
    return key_of(subject.converted, subject.is_lossy, [file_digest(path) for path in paths if path.exists()])
