"""A converted model: its work folder, and the records in it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ortsmith.base.records import Record
from ortsmith.plan.checks import ChecksFolder
from ortsmith.plan.requirement import TypeSupport


@dataclass(frozen=True)
class ConversionFolder:
    """The work folder of one model."""

    folder: Path

    @property
    def record(self) -> Path:
        """A `ConvertedModel`, written last."""
        return self.folder / "converted.json"

    @property
    def optimized(self) -> Path:
        """Holds `<slug>.onnx` and its external data, if any."""
        return self.folder / "optimized"

    def ort(self, ort_name: str) -> Path:
        return self.folder / f"{ort_name}.ort"

    def operators(self, ort_name: str) -> Path:
        return self.folder / f"{ort_name}.config"

    def checks(self, ort_name: str) -> ChecksFolder:
        return ChecksFolder(self.folder / "checks" / ort_name)

    @property
    def loadable(self) -> Path:
        """The `.onnx` file for a full build."""
        return self.folder / "loadable.onnx"

    def loadable_needs(self, family: str) -> Path:
        """The `GraphNeeds` of that file."""
        return self.folder / f"loadable-{family}.json"

    @property
    def scenarios(self) -> Path:
        """A `Scenarios`, beside the files that only they need."""
        return self.folder / "scenarios" / "scenarios.json"

    def inputs(self, case: int) -> Path:
        return self.folder / "cases" / f"{case}.inputs"

    def expected(self, case: int) -> Path:
        return self.folder / "cases" / f"{case}.expected"

    def labels(self, case: int) -> Path:
        return self.folder / "cases" / f"{case}.labels"

    @property
    def roles(self) -> Path:
        """An `OutputRoles`."""
        return self.folder / "cases" / "roles.json"

    @property
    def stepping(self) -> Path:
        """A `Stepping`, if the model has state."""
        return self.folder / "cases" / "stepping.json"

    @property
    def rollouts(self) -> Path:
        """Holds a folder for each run of many steps."""
        return self.folder / "cases" / "rollouts"

    @property
    def transforms(self) -> Path:
        """A `Transformed`, if the model has `optimize`."""
        return self.folder / "transforms.json"


class OutputRoles(Record):
    scores: tuple[str, ...] = ()
    """The outputs that score classes or tokens along their last axis."""
    state: tuple[str, ...] = ()


class ConvertedModel(Record):
    sha256: str
    """Of the original `.onnx` file."""
    data_sha256: str | None = None
    """Of a downloaded model's external data."""
    original_bytes: int
    cases: int
    """How many pairs of inputs and expected outputs were stored."""
    samples: Literal["given", "generated"]
    checked_as: dict[str, str]
    """For each `.ort` file, the name of the first one that is the same. Only that has checks."""
    type_support: tuple[TypeSupport, ...]


class GraphNeeds(Record):
    """What a graph that is shipped besides a model's `.ort` file needs."""

    operators: str
    type_support: tuple[TypeSupport, ...]
