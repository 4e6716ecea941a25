"""Runs the static library and each wheel on the cases that verify the shared library."""

import json
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from threading import Lock

from ortsmith.code_keys import PACKAGE
from ortsmith.devices import Device, device_for
from ortsmith.environments.python import NUMPY, Python
from ortsmith.formats import wheel
from ortsmith.job import Job
from ortsmith.locations import Cache
from ortsmith.manifest import Manifest, Verification
from ortsmith.processes import Command, excerpt
from ortsmith.verify.runner import RunError, Runner, Scenario, time_limit
from ortsmith.verify.values import Value, read_values
from ortsmith.verify.verdicts import verify_with

PROGRAM = Path(__file__).with_name("wheel_program.py")

_INSTALLING = Lock()


def with_formats(verification: Verification, formats: dict[str, Verification]) -> Verification:
    status = "failed" if any(each.status == "failed" for each in formats.values()) else verification.status
    return verification.model_copy(update={"status": status, "formats": verification.formats | formats})


def verify_archive(job: Job, manifest: Manifest, device: Device) -> dict[str, Verification]:
    if not job.formats.static:
        return {}
    runtime = job.layout.runtime(job.subject, job.runtime_key)
    name = runtime.archive.relative_to(runtime.shipped).as_posix()
    # It was linked when it was built, since a machine that restores runtimes has no linker.
    runner = replace(Runner.of_shipped(job, device, manifest.session_config), library=runtime.linked_archive)
    return {name: verify_with(runner, job, manifest, "static")}


def verify_wheels(job: Job, manifest: Manifest) -> dict[str, Verification]:
    """On this machine or its emulator, since a board need not have Python."""
    version = wheel.wheel_version(manifest.runtime.onnxruntime, manifest.runtime.key)
    verifications = {}
    for python in job.formats.pythons:
        name = f"{wheel.FOLDER}/{wheel.wheel_name(version, python)}"
        device = device_for(job.target.target, job.plan)
        if isinstance(device, str):
            verifications[name] = Verification(status="unverified", reason=f"nothing here runs its Python: {device}")
            continue
        with tempfile.TemporaryDirectory(prefix="ortsmith-") as scratch:
            installation = Installation(
                job.layout.shipped(job.subject).folder / name, python, job.plan.cache, Path(scratch)
            )
            custom = job.layout.shipped_custom_libraries(job.subject)
            runner = WheelRunner(device, installation, manifest.session_config, custom)
            verifications[name] = verify_with(runner, job, manifest, f"{python.tag} {python.key}")
    return verifications


@dataclass(frozen=True)
class Installation:
    """A wheel, installed when a model first needs it."""

    wheel: Path
    python: Python
    cache: Cache
    folder: Path

    @cached_property
    def _site(self) -> Path:
        site = self.folder / "site"
        self.python.install(self.wheel, site, "--no-index")
        (site / PACKAGE.name).symlink_to(PACKAGE)  # its parent may hold the stock wheel
        return site

    def packages(self) -> list[str]:
        with _INSTALLING:
            return [str(self._site), str(self.python.package(NUMPY, self.cache))]


@dataclass(frozen=True)
class Written:
    folder: Path

    def outputs(self, case: int) -> dict[str, Value]:
        return read_values(self.folder / f"{case}.outputs")


@dataclass(frozen=True)
class WheelRunner:
    device: Device
    installation: Installation
    session_config: Mapping[str, str]
    custom_libraries: Sequence[Path]
    program: Path = PROGRAM

    @property
    def library(self) -> Path:
        return self.installation.wheel

    @contextmanager
    def run(self, scenario: Scenario) -> Iterator[Written]:
        installation = self.installation
        settings = {
            "packages": installation.packages(),
            "config": dict(self.session_config),
            "custom": [str(path.absolute()) for path in self.custom_libraries],
            "loading": scenario.loading,
        }
        # Isolated from the user's packages and variables, and writing no bytecode beside ours.
        python: Command = [installation.python.program(installation.cache), "-I", "-B"]
        command: Command = [*python, self.program, json.dumps(settings), scenario.model, *scenario.cases]
        with tempfile.TemporaryDirectory(prefix="ortsmith-") as scratch:
            ended = self.device.execute(command, Path(scratch), time_limit(len(scenario.cases), self.device))
            if ended.problem:
                # The message goes into the manifest, which holds no path of this machine.
                said = ended.output.replace(f"{installation.folder}/site/", "")
                raise RunError(
                    f"Python {ended.problem}: {excerpt(said.replace(f'{scenario.model.parent.absolute()}/', ''))}"
                )
            yield Written(Path(scratch))
