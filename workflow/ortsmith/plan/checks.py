"""What conversion prepares so that a runtime can be judged on one `.ort` file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ortsmith.base.records import Record

Precision = Literal["float32", "float16", "quantized"]
Rule = Literal["tight", "rounded", "tied", "saturating", "blockwise", "random", Precision]
"""How far one node's result may be off. A precision stands for the limits of a model's output."""


class CheckedValue(Record):
    name: str
    node: str
    """The one that gives it, in words."""
    reads: tuple[str, ...]
    rule: Rule


class NodeCase(Record):
    label: str
    noise: dict[str, float] = {}
    """How far each value moves when its node's inputs change in their last bits."""
    undefined: tuple[str, ...] = ()
    """Values that processors are free to compute differently, such as an integer cast from NaN."""


class Coverage(Record):
    variations: int = 0
    nodes: int = 0
    """That depend on the inputs."""
    compared_nodes: int = 0
    """Those that ran and gave a finite value other than zero, which was compared on its own or with its branch's."""
    branches: int = 0
    reached_branches: int = 0


class Checks(Record):
    precision: dict[str, Precision]
    """By output: the coarsest arithmetic that feeds it."""
    random_outputs: tuple[str, ...] = ()
    variations: tuple[str, ...] = ()
    """The label of each."""
    cuts: tuple[str, ...] = ()
    """The values that nodes are fed, in place of those that the runtime computes."""
    values: tuple[CheckedValue, ...] = ()
    """Each after those that its node reads."""
    node_cases: tuple[NodeCase, ...] = ()
    coverage: Coverage = Coverage()
    left_out: dict[str, str] = {}
    """Why, by optimizer."""
    problems: tuple[str, ...] = ()
    """Where random outputs are too far from the original's, with the same noise."""
    doubts: tuple[str, ...] = ()


@dataclass(frozen=True)
class ChecksFolder:
    folder: Path

    @property
    def record(self) -> Path:
        return self.folder / "checks.json"

    def inputs(self, variation: int) -> Path:
        return self.folder / f"{variation}.inputs"

    def expected(self, variation: int) -> Path:
        """The stock wheel's outputs for the same `.ort` file, without those that rounding alone can move far."""
        return self.folder / f"{variation}.expected"

    def node_inputs(self, case: int) -> Path:
        """The model's inputs and every cut value, which is also what its node must give."""
        return self.folder / f"nodes-{case}.inputs"

    def node_expected(self, case: int) -> Path:
        """The checked values that are not cut."""
        return self.folder / f"nodes-{case}.expected"

    @property
    def sent(self) -> list[Path]:
        """To a device."""
        return sorted(self.folder.glob("*.inputs"))
