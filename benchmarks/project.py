"""A project folder that is run the way users run it, and the upstream recipe for the same models."""

import contextlib
import os
import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from benchmarks.cost import Cost, cost_of
from benchmarks.workloads import Models
from ortsmith.base import files
from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import key_of
from ortsmith.base.package import PROJECT
from ortsmith.config.load import load_config
from ortsmith.pipeline.planning import make_plan
from ortsmith.plan.requirement import Requirements
from ortsmith.plan.results import Results
from ortsmith.plan.runtime import LIBRARY
from ortsmith.runtime import buildpy
from ortsmith.runtime.request import BuildRequest

CORES = len(os.sched_getaffinity(0))
SNAKEMAKE = (sys.executable, "-m", "snakemake", f"--cores={CORES}")
SETTINGS: dict[str, object] = {}
"""For every project, such as another version of ONNX Runtime and its source."""


def portable(models: Models) -> Models:
    return {name: each | {"optimize": "portable"} for name, each in models.items()}


def use_private_builds(work: Path) -> None:
    """Downloads and environments stay shared with the user's cache, so they are never timed."""
    shared, private = Cache.of_user(), work / "cache"
    private.mkdir(parents=True, exist_ok=True)
    for name, folder in (("downloads", shared.downloads), ("envs", shared.envs)):
        folder.mkdir(parents=True, exist_ok=True)
        (private / name).unlink(missing_ok=True)
        (private / name).symlink_to(folder)
    os.environ["ORTSMITH_CACHE"] = str(private)


@dataclass(frozen=True)
class Project:
    folder: Path
    target: str = "linux-x86_64"
    exceptions: bool = False
    kind: str = "auto"
    trim: tuple[str, ...] = ()

    def configure(self, models: Models, **settings: object) -> None:
        build = {"exceptions": self.exceptions, "kind": self.kind, "trim": list(self.trim)}
        config = SETTINGS | {"models": models, "targets": [self.target], "build": build, **settings}
        files.write_text(self.folder / "config/config.yaml", yaml.safe_dump(config))

    def run(self, stage: str) -> Cost:
        return cost_of([*SNAKEMAKE, "--snakefile", PROJECT / "Snakefile", stage], self.folder, os.environ)

    @property
    def results(self) -> Results:
        with contextlib.chdir(self.folder):
            plan = make_plan(load_config())
        return Results(plan.model_copy(update={"results_folder": self.folder / plan.results_folder}))

    def portable(self) -> "Project":
        """The same models, converted for any ONNX Runtime, as far as their operators."""
        twin = replace(self, folder=self.folder.with_name(f"{self.folder.name}-portable"))
        models = yaml.safe_load((self.folder / "config/config.yaml").read_bytes())["models"]
        twin.configure(portable(models))
        twin.run("operators")
        return twin

    @property
    def library(self) -> Path:
        return self.results.shipped(self.target).library


class Recipe:
    """`build.py --minimal_build --enable_reduced_operator_type_support --config MinSizeRel`, with the project's
    portable operators, compiler, source and exceptions, and with ML operators off unless a model needs them.

    `all_switches` adds LTO, and turns off contrib operators and the sparse, optional and float8 types where it can.
    """

    def __init__(self, project: Project, work: Path, all_switches: bool = False) -> None:
        self.results = results = project.portable().results
        requirement = Requirements.read(results.requirements).targets[project.target]
        self.request = BuildRequest(results.plan, results.plan.targets[project.target], requirement, CORES)
        always_on = dict.fromkeys(("contrib_ops", "sparse", "optional", "float8"), True)
        features = requirement.features.model_copy(update={} if all_switches else always_on)
        added = ["--enable_lto"] * all_switches
        self.command = [*buildpy.command(self.request, features, self.request.sources.root, results.operators), *added]
        key = key_of(buildpy.feature_flags(self.request, features), added, results.plan.config.onnxruntime)
        self.folder = work / "upstream" / f"{project.target}-{key}"
        self.ccache = work / "ccache"
        made_of = key_of(self.folder.name, requirement.operators, self.request.tools_key)
        self.library = work / "upstream" / made_of / LIBRARY
        """It stays when the folder goes on to other operators."""

    def build(self, ccache: bool = False) -> Cost:
        """Incremental, if the folder holds an earlier build."""
        self.folder.mkdir(parents=True, exist_ok=True)
        command = [*self.command, "--build_dir", str(self.folder), "--update", "--build", f"--parallel={CORES}"]
        if not (launcher := shutil.which("ccache")):
            raise OrtsmithError("The upstream recipe is also timed with ccache. Install it.")
        # Always in the commands, which must not change between builds.
        variables = {f"CMAKE_{language}_COMPILER_LAUNCHER": launcher for language in ("C", "CXX")}
        variables |= {"CCACHE_DIR": str(self.ccache)} if ccache else {"CCACHE_DISABLE": "1"}
        cost = cost_of(command, self.folder, self.request.environment | variables)
        files.copy(self.folder / "MinSizeRel" / LIBRARY, self.library)
        return cost
