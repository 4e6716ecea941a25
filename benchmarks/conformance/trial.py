"""Takes node tests through ortsmith's own stages, in this process: a Snakemake job for each would cost far more."""

import contextlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import yaml

from benchmarks.conformance.suite import NodeTest
from benchmarks.project import CORES, SETTINGS
from ortsmith.base import files
from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.config.load import load_config
from ortsmith.config.targets import host_target
from ortsmith.evaluation.devices.local import LocalDevice
from ortsmith.evaluation.runner.runner import RunError, Runner, Scenario
from ortsmith.evaluation.verify.verdicts import Subject, verify_model
from ortsmith.models.checks.coverage import lacking
from ortsmith.models.ort.ort_file import read_ort_file
from ortsmith.pipeline.job import Job
from ortsmith.pipeline.planning import make_plan
from ortsmith.pipeline.stages import build, convert, merge, ship
from ortsmith.plan.conversion import ConversionFolder
from ortsmith.plan.manifest import Manifest
from ortsmith.plan.operators.parse import read_operators
from ortsmith.plan.operators.required import RequiredOperators
from ortsmith.plan.plan import Plan
from ortsmith.plan.results import Results


@dataclass(frozen=True)
class Candidate:
    """A node test that ortsmith has converted."""

    test: NodeTest
    conversion: ConversionFolder
    required: RequiredOperators
    passes_on_wheel: bool

    def problems(self, runner: Runner, ort: Path) -> Sequence[str]:
        problems = verify_model(runner, Subject(ort, self.conversion, host_target().family)).problems
        if problems or not self.passes_on_wheel:  # then the runtime need only agree with the wheel
            return problems
        try:
            with runner.run(Scenario(ort, [self.conversion.inputs(0)])) as recording:
                return self.test.problems(recording.outputs(0))
        except RunError as error:
            return [str(error)]


@dataclass(frozen=True)
class Refusal:
    test: NodeTest
    message: str
    passes_on_wheel: bool


@dataclass(frozen=True)
class Outcome:
    library_bytes: int
    promised: int
    """How many of the other tests ran too."""
    failures: dict[str, str]
    """By test."""


@dataclass(frozen=True)
class Trial:
    folder: Path
    cache: Cache

    def plan(self, tests: Sequence[NodeTest]) -> Plan:
        models = {test.name: {"path": str(test.model), "samples": str(test.folder)} for test in tests}
        # With ML operators always on, groups share their build flags and so most of their objects.
        config = SETTINGS | {"models": models, "build": {"ml_ops": True}}
        files.write_text(self.folder / "config/config.yaml", yaml.safe_dump(config, sort_keys=False))
        with contextlib.chdir(self.folder):
            plan = make_plan(load_config())
        return plan.model_copy(update={"results_folder": self.folder / plan.results_folder, "cache": self.cache})

    def convert(self, tests: Sequence[NodeTest]) -> tuple[list[Candidate], list[Refusal]]:
        plan = self.plan(tests)
        candidates, refusals = [], []
        for test, model in zip(tests, plan.models.values(), strict=True):
            conversion = Results(plan).conversion(model)
            try:
                if not conversion.record.exists():
                    convert.convert(Job(plan, model.id, 1, conversion.record))
            except OrtsmithError as error:
                refusals.append(Refusal(test, str(error).removeprefix(f"{model.where}: "), test.passes_on_wheel()))
            else:
                required = read_operators(conversion.operators(plan.families[0]))
                candidates.append(Candidate(test, conversion, required, test.passes_on_wheel()))
        return candidates, refusals

    def run(self, members: Sequence[Candidate], others: Sequence[Candidate] = ()) -> Outcome:
        """Builds one runtime for exactly the members, and runs each on it.

        Also runs each of the others that `ortsmith check` says will run there.
        """
        plan = self.plan([member.test for member in members])
        results, (target,) = Results(plan), plan.targets
        merge.merge(Job(plan, "", 1, results.requirements))
        job = Job(plan, target, CORES, results.ship_stamp(target))
        build.build(job)
        ship.ship(job)
        shipped = results.shipped(target)
        manifest, built = Manifest.read(shipped.manifest), read_operators(shipped.operators)
        models = dict(zip(members, map(shipped.model, plan.models), strict=True))
        for other in others:
            ort = other.conversion.ort(plan.families[0])
            if other not in models and not lacking(read_ort_file(ort), built, manifest.features):
                models[other] = ort
        runner = Runner.of_shipped(job.shipment, LocalDevice())
        with ThreadPoolExecutor(CORES) as pool:
            found = zip(models, pool.map(lambda each: each.problems(runner, models[each]), models), strict=True)
            failures = {each.test.name: "; ".join(problems) for each, problems in found if problems}
        return Outcome(manifest.runtime.sizes.stripped, len(models) - len(members), failures)
