"""A shipped folder around a mock runner, so that the stages after the build can be tested without one.

The mock's `.ort` file is a file of values, which it gives back as the outputs of case 0.
"""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ortsmith.base import files, seals
from ortsmith.base.cache import Cache
from ortsmith.base.keys import files_below
from ortsmith.config.models import ModelSettings
from ortsmith.config.schema import Config
from ortsmith.config.targets import host_target
from ortsmith.formats.registry import with_formats
from ortsmith.models.cases.values import write_values
from ortsmith.pipeline.job import Job
from ortsmith.pipeline.publishing.ledger import Ledger
from ortsmith.pipeline.stages.ship import describe_shipped
from ortsmith.plan.checks import Checks
from ortsmith.plan.conversion import ConvertedModel
from ortsmith.plan.manifest import Manifest
from ortsmith.plan.plan import Plan, PlannedModel, PlannedSource, PlannedTarget
from ortsmith.plan.requirement import Features, Requirement, Requirements
from ortsmith.plan.results import Results
from ortsmith.plan.runtime import Runtime, Sizes
from ortsmith.plan.scenarios import Scenarios, TimedInputs
from ortsmith.tools.environments.converter import converter_key

OUTPUTS = {"y": np.array([[0.25, 0.75]], np.float32)}
STEPS_MS = {"library": 2, "load": 7, "input": 3, "first_run": 40, "output": 4}
SIZES = Sizes(
    stripped=800_000,
    compressed=300_000,
    components={"kernels": 200_000, "framework": 600_000},
    kernel_groups=((("ai.onnx;14-;Add",), 3000), (("ai.onnx;14-;Relu",), 500)),
)


@dataclass(frozen=True)
class MockShipment:
    plan: Plan
    target: str
    folder: Path

    @property
    def results(self):
        return Results(self.plan)

    @property
    def shipped(self):
        return self.results.shipped(self.target)

    @property
    def manifest(self):
        return Manifest.read(self.shipped.manifest)

    def job(self, step):
        return Job(self.plan, self.target, 2, self.results.stamp(step, self.plan.key))

    def ship(self):
        """Lists what the folder holds, as the ship stage would."""
        ledger, shipped = Ledger.of_shipped(self.results, self.target), self.shipped
        with ledger.replacing() as draft:
            for path in files_below(shipped.folder):
                path.rename(draft.at(path))
            drafted = replace(shipped, folder=draft.at(shipped.folder))
            files.remove(drafted.manifest)
            describe_shipped(self.job("ship").shipment, drafted).write(drafted.manifest)

    def install_runner(self, first=""):
        """`first` is shell code to run before the mock does its work."""
        runner = self.results.runtime(self.target, self.job("ship").shipment.runtime_key).runner
        folder = shlex.quote(str(self.folder))
        note = f'echo "${{2##*/}} $3 $4 $5 $6 $7" >> {folder}/calls'
        files.write_text(runner, "\n".join(["#!/bin/sh", first, note, 'cp "$2" 0.outputs', f"cp {folder}/record ."]))
        runner.chmod(0o755)

    def install_stock(self):
        """A stock library, on which the mock reports the times set for `stock`."""
        files.write_text(self._converter / "onnxruntime/capi/libonnxruntime.so.1.21.0", "a larger library")
        self.install_runner(f'case "$1" in *capi*) cp {shlex.quote(str(self.folder))}/stock record; exit;; esac')

    @property
    def _converter(self):
        return self.plan.cache.envs / f"converter-{converter_key(self.plan.config.onnxruntime)}"

    def set_runs(self, runs_ms, name="record"):
        """Sets the times that the mock reports."""
        record = {f"{step}_ns": [ms * 1_000_000] for step, ms in STEPS_MS.items()}
        record |= {"run_ns": [round(ms * 1e6) for ms in runs_ms], "peak_bytes": [9_000_000], "resident_bytes": [8_000]}
        write_values(self.folder / name, {key: np.array(value) for key, value in record.items()})

    def configured(self, **settings):
        """With some of the config's top-level settings replaced."""
        config = Config.model_validate(dict(self.plan.config) | settings)
        return replace(self, plan=self.plan.model_copy(update={"config": config}))

    def take_calls(self):
        """The mock's arguments since the last time, from the model's name to the one after the number of runs."""
        path = self.folder / "calls"
        calls = sorted(line.split() for line in path.read_text().splitlines()) if path.exists() else []
        files.remove(path)
        return calls


def make_shipment(folder, names=("a",), target=None, config=None, sizes=SIZES, **checks):
    """The models' slugs are m0, m1 and so on. All use Add, and the first also uses Relu. `checks` are theirs."""
    target = target or host_target()
    models = [
        PlannedModel(
            name=name,
            slug=f"m{number}",
            where=f"config.yaml:{number + 2}: models.{name}",
            settings=ModelSettings(path=Path("m.onnx")),
            ingredients={"model": "0"},
            key="0",
        )
        for number, name in enumerate(names)
    ]
    plan = Plan(
        config=config or Config(),
        cache=Cache(root=folder / "cache"),
        results_folder=folder / "results",
        models={model.slug: model for model in models},
        targets={target.name: with_formats(PlannedTarget(target=target, ingredients={}), config or Config())},
        source=PlannedSource(origin="debian", key="0"),
        operators_key="0",
        key="0",
    )
    shipment = MockShipment(plan, target.name, folder)
    for model in models:
        _convert(shipment, model, checks)
    _build(shipment, sizes)
    seals.ensure_folder(shipment._converter, lambda _: None)  # with no stock library
    shipment.ship()
    return shipment


def _convert(shipment, model, checks):
    conversion = shipment.results.conversion(model)
    write_values(conversion.inputs(0), {"x": np.zeros((1, 3), np.int64)})
    write_values(conversion.expected(0), OUTPUTS)
    timed = TimedInputs(file=Path("cases/0.inputs"), inputs={"x": "int64[1, 3]"}, guessed=("x",))
    Scenarios(scenarios=(timed,)).write(conversion.scenarios)
    write_values(shipment.shipped.model(model.slug), OUTPUTS)
    operators = "ai.onnx;14;Add,Relu\n" if model.slug == "m0" else "ai.onnx;14;Add\n"
    family = shipment.plan.families[0]
    files.write_text(conversion.operators(family), operators)
    Checks(precision={"y": "float32"}, **checks).write(conversion.checks(family).record)
    ConvertedModel(
        sha256="ab" * 32,
        original_bytes=1234,
        cases=1,
        samples="generated",
        checked_as={family: family},
        type_support=(),
    ).write(conversion.record)


def _build(shipment, sizes):
    layout = shipment.results
    Requirements(targets={shipment.target: Requirement(operators="", features=Features())}).write(layout.requirements)
    key = shipment.job("ship").shipment.runtime_key
    Runtime(
        key=key,
        ingredients={},
        onnxruntime="1.21.0",
        source={},
        toolchain="clang 19",
        engine="fast",
        flags=(),
        edits={"precompiled header": "applied", "trimmed MLAS": "its table has another form in this version"},
        needs={},
        sizes=sizes,
    ).write(layout.runtime(shipment.target, key).record)
    files.write_text(shipment.shipped.library, "a library")
    shipment.set_runs(range(30, 0, -1))
    shipment.install_runner()
