"""Drives the C++ runner on a device and reads its record."""

import logging
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

import numpy as np

from ortsmith.base.errors import OrtsmithError
from ortsmith.base.processes import Command, excerpt
from ortsmith.evaluation.devices.device import Device, Exit
from ortsmith.evaluation.runner.options import SessionOptions
from ortsmith.models.cases.values import Tensor, Value, read_values
from ortsmith.plan.shipment import Shipment

Loading = Literal["path", "memory"]

LOAD_SECONDS = 300
RUN_SECONDS = 60
EMULATION_SLOWDOWN = 20
MAX_SECONDS = 24 * 3600
# From memory, ONNX Runtime first copies the caller's bytes, which makes four copies of the weights in all.
UNCOPIED_BYTES = 2**27

log = logging.getLogger(__name__)


class RunError(OrtsmithError):
    """The runtime returned an error, crashed or ran out of time."""


class ProviderUnavailable(RunError):
    """The library or the device lacks the provider that the options name."""


@dataclass(frozen=True)
class Scenario:
    model: Path
    cases: Sequence[Path]
    """Files of inputs."""
    loading: Loading = "path"
    options: SessionOptions = field(default_factory=SessionOptions)
    warmups: int = 0
    runs: int = 1
    """Of each case."""
    profile: bool = False
    """Leaves ONNX Runtime's `profile_*.json` beside the outputs."""
    carried: Mapping[str, str] = field(default_factory=dict)
    """By input, the output that feeds it. The cases are then the steps of one sequence, which is run as a whole.
    An input that a step leaves out is the first step's."""
    keeps_outputs: bool = True


@dataclass(frozen=True)
class Recording:
    folder: Path
    run_ns: list[int]
    """Every run of the first case, then of the second, and so on."""
    library_ns: int
    load_ns: int
    input_ns: int
    first_run_ns: int
    output_ns: int
    peak_bytes: int
    resident_bytes: int
    """This and the peak are zero where the system does not tell."""

    def outputs(self, case: int) -> dict[str, Value]:
        return _read(self.folder / f"{case}.outputs")


@dataclass(frozen=True)
class Runner:
    device: Device
    program: Path
    library: Path
    session_config: Mapping[str, str] = field(default_factory=dict)
    companions: Sequence[Path] = ()
    """Libraries that the library needs, and the device's loader would not find."""
    imposed: SessionOptions | None = None
    """Takes the place of every scenario's options."""
    custom_libraries: Sequence[Path] = ()

    @classmethod
    def of_shipped(cls, shipment: Shipment, device: Device) -> Self:
        program = shipment.runtime.runner
        shipped = shipment.shipped
        custom = shipment.custom_libraries
        return cls(
            device, program, shipment.library, shipment.session_config, shipped.companions, custom_libraries=custom
        )

    @contextmanager
    def run(self, scenario: Scenario) -> Iterator[Recording]:
        """Runs the scenario in a process of its own. The outputs can be read until the block ends."""
        with tempfile.TemporaryDirectory(prefix="ortsmith-") as scratch:
            ended = self.device.execute(self._command(scenario), Path(scratch), self._seconds(scenario))
            if ended.output:
                log.debug("%s", ended.output)
            yield self._recording(Path(scratch), ended, scenario)

    def _command(self, scenario: Scenario) -> list[str | Path]:
        options = self.imposed or scenario.options
        loading = "mapped" if options.loading == "mapped" else scenario.loading
        command: list[str | Path] = [self.program, self.library, scenario.model, loading]
        command += map(str, (options.intra_op_threads(), scenario.warmups, scenario.runs))
        for companion in self.companions:
            command += ["--preload", companion]
        for library in self.custom_libraries:
            command += ["--custom-ops", library]
        for name, number in options.numbered_changes().items():
            command += ["--option", name, str(number)]
        for entry in (*self.session_config.items(), *options.config_entries().items()):
            command += ["--config", *entry]
        if loading == "memory" and scenario.model.stat().st_size > UNCOPIED_BYTES:
            command += ["--config", "session.use_ort_model_bytes_directly", "1"]
        if options.provider != "cpu":
            command += [
                "--provider",
                options.provider.upper(),
                *next(iter(options.options_of_provider().items()), ("", "")),
            ]
        command += ["--profile"] * scenario.profile + ["--no-outputs"] * (not scenario.keeps_outputs)
        for name, output in scenario.carried.items():
            command += ["--carry", output, name]
        return [*command, *scenario.cases]

    def _seconds(self, scenario: Scenario) -> int:
        return time_limit(len(scenario.cases) * (scenario.warmups + scenario.runs), self.device)

    def _recording(self, folder: Path, ended: Exit, scenario: Scenario) -> Recording:
        record = read_record(folder, ended, self._command(scenario))
        run_ns = record.pop("run_ns").tolist()
        return Recording(folder, run_ns, **{name: figure.item() for name, figure in record.items()})


def read_record(folder: Path, ended: Exit, command: Command) -> dict[str, Tensor]:
    """What a program of `runner/` recorded, if it succeeded."""
    path = folder / "record"
    record = {name: np.asarray(value) for name, value in _read(path).items()} if path.exists() else {}
    if "error_code" in record:
        step, text = (record[name].tobytes().decode(errors="replace") for name in ("error_step", "error_text"))
        if step == "adding the provider":
            raise ProviderUnavailable(f"the provider is unavailable: {excerpt(text).strip().rstrip('.')}")
        message = f"{step} failed with status {record['error_code'].item()}: {excerpt(text)}"
    elif ended.problem or not record:
        message = f"the runner {ended.problem or 'left no record'}: {excerpt(ended.output) or 'it said nothing'}"
    else:
        return record
    # The message goes into the manifest, which holds no path of this machine.
    for file in command:
        if isinstance(file, Path):
            message = message.replace(str(file.absolute()), file.name)
    raise RunError(message)


def time_limit(runs: int, device: Device) -> int:
    native = LOAD_SECONDS + RUN_SECONDS * runs
    return min(MAX_SECONDS, native * (EMULATION_SLOWDOWN if device.emulated else 1))


def _read(path: Path) -> dict[str, Value]:
    try:
        return read_values(path)
    except OrtsmithError as error:
        raise RunError(f"the runner's {str(error).replace(str(path), path.name)}") from error
