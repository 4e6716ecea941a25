"""Runs each wheel on the cases that verify the shared library."""

import json
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import Lock

from ortsmith.base.cache import Cache
from ortsmith.base.package import PACKAGE
from ortsmith.base.processes import Command, excerpt
from ortsmith.evaluation.devices.device import Device
from ortsmith.evaluation.devices.selection import device_for
from ortsmith.evaluation.runner.runner import RunError, Scenario, time_limit
from ortsmith.evaluation.verify.verdicts import verify_with
from ortsmith.formats.wheel.packing import FOLDER, wheel_name, wheel_version
from ortsmith.models.cases.values import Value, read_values
from ortsmith.plan.manifest import Manifest, Verification
from ortsmith.plan.shipment import Shipment
from ortsmith.tools.environments.python import NUMPY, Python, pythons_for

PROGRAM = Path(__file__).with_name("program.py")

_INSTALLING = Lock()


def verify_wheels(shipment: Shipment, manifest: Manifest) -> dict[str, Verification]:
    """On this machine or its emulator, since a board need not have Python."""
    version = wheel_version(manifest.runtime.onnxruntime, manifest.runtime.key)
    verifications = {}
    for python in pythons_for(shipment.target, shipment.plan.config):
        name = f"{FOLDER}/{wheel_name(version, python)}"
        device = device_for(shipment.target, shipment.plan)
        if isinstance(device, str):
            verifications[name] = Verification(status="unverified", reason=f"nothing here runs its Python: {device}")
            continue
        with tempfile.TemporaryDirectory(prefix="ortsmith-") as scratch:
            installation = Installation(shipment.shipped.folder / name, python, shipment.plan.cache, Path(scratch))
            custom = shipment.custom_libraries
            runner = WheelRunner(device, installation, manifest.session_config, custom)
            verifications[name] = verify_with(runner, shipment, manifest, f"{python.tag} {python.key}")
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
