"""Takes node tests through ortsmith's own stages, in this process: a Snakemake job for each would cost far more."""

import contextlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import yaml

from benchmarks.conformance.suite import NodeTest
from benchmarks.project import CORES
from ortsmith import files
from ortsmith.config.load import load_config
from ortsmith.devices import LocalDevice
from ortsmith.errors import OrtsmithError
from ortsmith.folders import Conversion
from ortsmith.job import Job
from ortsmith.layout import Layout
from ortsmith.locations import Cache
from ortsmith.manifest import Manifest
from ortsmith.operators.coverage import lacking
from ortsmith.operators.ort_file import read_ort_file
from ortsmith.operators.parse import read_operators
from ortsmith.operators.required import RequiredOperators
from ortsmith.plan import Plan
from ortsmith.planning import make_plan
from ortsmith.stages import build, convert, merge, ship
from ortsmith.verify.runner import RunError, Runner, Scenario
from ortsmith.verify.verdicts import verify_model


@dataclass(frozen=True)
class Candidate:
    """A node test that ortsmith has converted."""

    test: NodeTest
    conversion: Conversion
    required: RequiredOperators
    passes_on_wheel: bool

    def problems(self, runner: Runner, ort: Path) -> Sequence[str]:
        if not self.passes_on_wheel:  # the runtime must still agree with the wheel
            return verify_model(runner, ort, self.conversion).problems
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
        config = {"models": models, "build": {"ml_ops": True}}
        files.write_text(self.folder / "config/config.yaml", yaml.safe_dump(config, sort_keys=False))
        with contextlib.chdir(self.folder):
            plan = make_plan(load_config())
        return plan.model_copy(update={"results": self.folder / plan.results, "cache": self.cache})

    def convert(self, tests: Sequence[NodeTest]) -> tuple[list[Candidate], list[Refusal]]:
        plan = self.plan(tests)
        candidates, refusals = [], []
        for test, model in zip(tests, plan.models.values(), strict=True):
            conversion = Layout(plan).conversion(model)
            try:
                if not conversion.record.exists():
                    convert.run(Job(plan, model.id, 1, conversion.record))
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
        layout, (target,) = Layout(plan), plan.targets
        merge.run(Job(plan, "", 1, layout.requirements))
        job = Job(plan, target, CORES, layout.ship_stamp(target))
        build.run(job)
        ship.run(job)
        shipped = layout.shipped(target)
        manifest, built = Manifest.read(shipped.manifest), read_operators(shipped.operators)
        models = dict(zip(members, map(shipped.model, plan.models), strict=True))
        for other in others:
            ort = other.conversion.ort(plan.families[0])
            if other not in models and not lacking(read_ort_file(ort), built, manifest.features):
                models[other] = ort
        runner = Runner.of_shipped(job, LocalDevice(), manifest.session_config)
        with ThreadPoolExecutor(CORES) as pool:
            found = zip(models, pool.map(lambda each: each.problems(runner, models[each]), models), strict=True)
            failures = {each.test.name: "; ".join(problems) for each, problems in found if problems}
        return Outcome(manifest.runtime.sizes.stripped, len(models) - len(members), failures)
