"""Project folders that are run for real, with real compiles."""

import contextlib
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

from ortsmith.base.package import PROJECT
from ortsmith.cli.main import main
from ortsmith.config.load import load_config
from ortsmith.pipeline.planning import make_plan
from ortsmith.plan.manifest import Manifest
from ortsmith.plan.results import Results
from support.workspaces import logged_since, snakemake_logs

HOST = "linux-x86_64"


@dataclass(frozen=True)
class RealProject:
    path: Path
    cache: Path

    @classmethod
    def create(cls, path, cache, **settings):
        """The default project, with some top-level settings replaced."""
        main(["init", str(path)])
        project = cls(path, cache)
        if settings:
            project.configure(**settings)
        return project

    @property
    def settings(self):
        return yaml.safe_load((self.path / "config/config.yaml").read_bytes())

    def configure(self, **settings):
        (self.path / "config/config.yaml").write_text(yaml.safe_dump(self.settings | settings))

    def start(self, *arguments, checkout=PROJECT):
        command = [sys.executable, "-m", "snakemake", "--cores=all", "-s", checkout / "Snakefile", *arguments]
        env = os.environ | {"ORTSMITH_CACHE": str(self.cache), "PYTHONPATH": str(checkout / "workflow")}
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.path, env=env, start_new_session=True, **output)

    def run(self, *arguments, succeeds=True, checkout=PROJECT):
        """Returns Snakemake's log, and then what the run printed."""
        earlier = snakemake_logs(self.path)
        process = self.start(*arguments, checkout=checkout)
        output = process.communicate()[0]
        assert (process.returncode == 0) == succeeds, output
        assert "Traceback" not in output
        return logged_since(earlier, self.path) + output

    @property
    def plan(self):
        with contextlib.chdir(self.path):
            plan = make_plan(load_config())
        return plan.model_copy(update={"cache": plan.cache.model_copy(update={"root": self.cache})})

    @property
    def results(self):
        """Its paths are relative to `path`."""
        return Results(self.plan)

    def library(self, target=HOST):
        return self.path / "results" / target / "lib/libonnxruntime.so"

    def manifest(self, target=HOST):
        return Manifest.read(self.path / "results" / target / "manifest.json")


def compiled(output):
    return sum(map(int, re.findall(r"compiled (\d+) objects", output)))
