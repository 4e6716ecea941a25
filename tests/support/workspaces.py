"""A project folder for the real `snakemake` command, with stand-in runtimes so that nothing is compiled."""

import contextlib
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import yaml

from ortsmith.base import files
from ortsmith.base.cache import Cache
from ortsmith.base.keys import file_digest, tree_digests
from ortsmith.base.package import PROJECT
from ortsmith.config.load import load_config
from ortsmith.config.targets import host_target
from ortsmith.pipeline.planning import make_plan
from ortsmith.plan.results import Results
from ortsmith.plan.runtime import Runtime, RuntimeFolder
from ortsmith.runtime.store.runtimes import RuntimeStore
from support.caches import without_builds
from support.conversions import merged, model, save
from support.shipments import SIZES

HOST = host_target().name
OTHER = "linux-aarch64" if HOST == "linux-x86_64" else "linux-x86_64"
WIDTH = 512  # enough for the weights to be stored as external data
RUNNER = Path(__file__).with_name("standin_runner.py")


class Workspace:
    def __init__(self, root):
        self.root = root
        self.folder = root / "my project"
        self.results = self.folder / "results"
        self.cache = Cache(root=without_builds(root / "cache"))
        self.folder.mkdir(parents=True)
        # The mirror is empty, so a run that wants to compile fails at the download.
        (root / "mirror").mkdir()
        self.own = {}
        """The text of each of the user's files in `results/`."""
        self.config = {"models": {}, "source": {"mirror": str(root / "mirror")}}
        self.config["benchmark"] = {"threads": 1, "compare_with_stock": False}  # each trial starts Python
        self.environment = os.environ | {"ORTSMITH_CACHE": str(self.cache.root)}
        # Compiling Snakemake's modules would take most of each run.
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def put_model(self, name, operator="Add", weight=1.0, external=False, element="float"):
        path = self.folder / "models" / f"{name}.onnx"
        files.remove(path.with_suffix(".data"))
        text = f"g ({element}[{WIDTH}] x) => ({element}[{WIDTH}] y) {{ y = {operator}(x, w) }}"
        weights = np.full(WIDTH, weight, "float32" if element == "float" else element)
        options = {"save_as_external_data": True, "location": f"{name}.data"} if external else {}
        save(model(text, w=weights), path, **options)
        self.config["models"].setdefault(name, {})["path"] = f"models/{name}.onnx"
        return path

    def save_config(self):
        files.write_text(self.folder / "config/config.yaml", yaml.safe_dump(self.config))

    def seed(self, store=None):
        """Converts from nothing, in this process, and stores the runtimes that this asks for.

        Returns that clean run's layout and requirements.
        """
        self.save_config()
        files.remove(self.root / "clean")
        with contextlib.chdir(self.folder):
            plan = make_plan(load_config()).model_copy(
                update={"results_folder": self.root / "clean", "cache": self.cache}
            )
            requirements = merged(plan)
        for name, requirement in requirements.items():
            runtime = RuntimeFolder(self.root / "clean" / "standin" / name)
            _write_standin(runtime, requirement, plan.targets[name])
            (store or RuntimeStore.of(plan)).save(requirement.runtime_key(plan.targets[name]), runtime.folder)
        return Results(plan), requirements

    def command(self, *arguments):
        return [sys.executable, "-m", "snakemake", "--cores", "2", "-s", str(PROJECT / "Snakefile"), *arguments]

    def run(self, *arguments, succeeds=True):
        """Returns Snakemake's log, and then what the run printed, which is also kept as `printed`."""
        earlier = snakemake_logs(self.folder)
        done = subprocess.run(
            self.command(*arguments),
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert (done.returncode == 0) == succeeds, done.stdout
        assert "Traceback" not in done.stdout, done.stdout
        self.printed = done.stdout
        return logged_since(earlier, self.folder) + done.stdout

    def build(self, target="build"):
        """Runs Snakemake, checks its results against a clean run's, and returns the rules that ran."""
        clean = self.seed()
        output = self.run(target)
        self.assert_matches(*clean)
        return rules_in(output)

    def public_files(self):
        paths = (path.relative_to(self.results) for path in self.results.rglob("*") if not path.is_dir())
        return {str(path) for path in paths if path.parts[0] not in (".work", ".ortsmith", "logs", "set-aside")}

    def assert_matches(self, clean, requirements):
        plan = clean.plan
        expected = {"required_operators.config"}
        for each in plan.models.values():
            for graph in clean.conversion(each).optimized.iterdir():
                expected.add(f"optimized/{graph.name}")
                assert (self.results / "optimized" / graph.name).read_bytes() == graph.read_bytes()
            work = self.results / clean.conversion(each).folder.relative_to(clean.root)
            assert tree_digests(work / "cases") == tree_digests(clean.conversion(each).folder / "cases")
            assert behaviour(self.results / f"optimized/{each.slug}.onnx") == behaviour(
                self.folder / each.settings.path
            )
        assert (self.results / "required_operators.config").read_text() == clean.operators.read_text()
        for target, requirement in requirements.items():
            shipped = self.results / target
            manifest = json.loads((shipped / "manifest.json").read_text())
            assert (shipped / "lib/libonnxruntime.so").read_text() == requirement.runtime_key(plan.targets[target])
            assert (shipped / "required_operators.config").read_text() == requirement.operators
            inputs = {slug: each["inputs"] for slug, each in manifest["models"].items()}
            assert inputs == {slug: each.ingredients for slug, each in plan.models.items()}
            for slug, each in plan.models.items():
                assert behaviour(shipped / f"models/{slug}.ort") == behaviour(self.folder / each.settings.path)
                converted = clean.conversion(each).ort(each.ort_name(plan.targets[target].target))
                assert (shipped / f"models/{slug}.ort").read_bytes() == converted.read_bytes()
            assert manifest["files"] == {name: file_digest(shipped / name) for name in manifest["files"]}
            for path in (shipped / "include/api.h", self.results / f"symbols/{target}/libonnxruntime.so.debug"):
                assert path.read_text() == requirement.runtime_key(plan.targets[target])
            names = ["lib/libonnxruntime.so", "lib/libonnxruntime.so.1", "include/api.h", "required_operators.config"]
            names += [f"models/{slug}.ort" for slug in plan.models]
            names += [f"lib/cmake/onnxruntime/onnxruntime{name}.cmake" for name in ("Config", "ConfigVersion")]
            names += ["lib/pkgconfig/libonnxruntime.pc", "README.md"]
            assert set(manifest["files"]) == set(names)
            expected |= {f"{target}/{name}" for name in (*names, "manifest.json")}
            expected.add(f"symbols/{target}/libonnxruntime.so.debug")
        reports = {*(path.name for path in clean.reports), *(f"benchmarks/{target}.json" for target in plan.targets)}
        assert self.public_files() - reports == expected | self.own.keys()
        assert {name: (self.results / name).read_text() for name in self.own} == self.own
        if (self.results / "summary.json").exists():
            summary = json.loads((self.results / "summary.json").read_text())["targets"]
            assert summary.keys() == plan.targets.keys()
            assert all(each["models"].keys() == plan.models.keys() for each in summary.values())


def snakemake_logs(folder):
    return set(folder.glob(".snakemake/log/*.log"))


def logged_since(earlier, folder):
    return "".join(path.read_text() for path in sorted(snakemake_logs(folder) - earlier))


def rules_in(output):
    starts = ("rule ", "localrule ", "checkpoint ", "localcheckpoint ")
    return [line.split()[1].rstrip(":") for line in output.splitlines() if line.startswith(starts)]


def behaviour(path):
    session = onnxruntime.InferenceSession(path)
    element = session.get_inputs()[0].type.removeprefix("tensor(").removesuffix(")").replace("float", "float32")
    return session.run(None, {"x": np.arange(WIDTH, dtype=element)})[0].tolist()


def _write_standin(runtime, requirement, planned):
    key = requirement.runtime_key(planned)
    for path in (runtime.library, runtime.symbols, runtime.shipped / "include/api.h"):
        files.write_text(path, key)
    command = shlex.join(["env", "ORT_DISABLE_TELEMETRY=1", sys.executable, "-P", str(RUNNER)])
    files.write_text(runtime.runner, f'#!/bin/sh\nexec {command} "$@"\n')
    runtime.runner.chmod(0o755)
    Runtime(
        key=key,
        ingredients=requirement.ingredients(planned),
        onnxruntime="1.21.0",
        source={},
        toolchain="none",
        engine="fast",
        flags=(),
        edits={"precompiled header": "applied", "trimmed MLAS": "its table has another form"},
        soname="libonnxruntime.so.1",
        needs={},
        sizes=SIZES,
    ).write(runtime.record)
