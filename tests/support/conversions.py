"""Small ONNX models, and jobs that convert and merge them in this process."""

from pathlib import Path

import numpy as np
import onnx
import onnx.parser

from ortsmith.base.cache import Cache
from ortsmith.base.keys import file_digest
from ortsmith.config.schema import Config
from ortsmith.config.targets import TARGETS
from ortsmith.models.cases.values import read_values
from ortsmith.models.origin.discover import input_digests
from ortsmith.pipeline.job import Job
from ortsmith.pipeline.stages import convert, merge
from ortsmith.plan.checks import Checks
from ortsmith.plan.conversion import ConvertedModel
from ortsmith.plan.operators.parse import read_operators
from ortsmith.plan.plan import Plan, PlannedModel, PlannedSource, PlannedTarget
from ortsmith.plan.requirement import Requirements
from ortsmith.plan.results import Results

BOTH = ("linux-x86_64", "linux-aarch64")


def model(text, opset=18, ir=8, imports="", **weights):
    """A model from ONNX's text syntax. Keyword arguments become its initializers."""
    parsed = onnx.parser.parse_model(f'<ir_version: {ir}, opset_import: ["": {opset}{imports}]>\n{text}')
    for name, value in weights.items():
        parsed.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    return parsed


def save(proto, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(proto, path, **options)
    return path


def floats(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def plan_of(folder, models, targets=("linux-x86_64",), **config):
    """`models` maps names to a model, a path, or settings whose `path` is either."""
    settings = {}
    for name, given in models.items():
        entry = dict(given) if isinstance(given, dict) else {"path": given}
        if not isinstance(entry["path"], Path):
            entry["path"] = save(entry["path"], folder / "in" / f"{name}.onnx")
        settings[name] = entry
    config = Config(models=settings, targets=targets, **config)
    return Plan(
        config=config,
        cache=Cache(root=folder / "cache"),
        results_folder=folder / "results",
        models={
            name: PlannedModel(
                name=name,
                slug=name,
                where=f"models.{name}",
                settings=each,
                ingredients=input_digests(each, name),
                key="k",
            )
            for name, each in config.models.items()
        },
        targets={name: PlannedTarget(target=TARGETS[name], ingredients={}) for name in targets},
        source=PlannedSource(origin="upstream", key="k"),
        operator_configs=tuple(map(file_digest, config.operator_configs)),
        operators_key="k",
        key="k",
    )


class Converted:
    """Runs the convert stage on one model of a plan."""

    def __init__(self, plan, name):
        self.files = Results(plan).conversion(plan.models[name])
        convert.convert(Job(plan, plan.models[name].id, 1, self.files.record))
        self.record = ConvertedModel.read(self.files.record)

    def operators(self, family="x86"):
        return read_operators(self.files.operators(family))

    def names(self, family="x86"):
        return {operator.name for operator in self.operators(family)}

    def checks(self, name="x86"):
        return Checks.read(self.files.checks(self.record.checked_as[name]).record)

    def inputs(self, case=0):
        return read_values(self.files.inputs(case))

    def expected(self, case=0):
        return read_values(self.files.expected(case))


def converted(folder, source, targets=("linux-x86_64",), convert=None, **settings):
    return Converted(plan_of(folder, {"m": {"path": source, **settings}}, targets, convert=convert or {}), "m")


def merged(plan):
    """Converts every model and merges. Returns each target's requirement."""
    for name in plan.models:
        Converted(plan, name)
    layout = Results(plan)
    merge.merge(Job(plan, "", 1, layout.requirements))
    return Requirements.read(layout.requirements).targets
