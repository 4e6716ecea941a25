"""What a step of `optimize` is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

from onnx import ModelProto

from ortsmith.config.optimize import Objective
from ortsmith.config.targets import Family
from ortsmith.models.graph.onnx_file import OnnxFile


@dataclass(frozen=True)
class Context:
    scratch: Path
    calibration: Sequence[Path]
    """Files of inputs."""


class Transform(ABC):
    """`options` is the value of the `Step` field that has its name."""

    name: ClassVar[str]
    needs_folding: ClassVar[bool] = False
    lowest_opset: ClassVar[int] = 0
    undone_by: ClassVar[str | None] = None
    """The optimizer that must be left out after it."""

    phase: ClassVar[Literal["rewrite", "fusion", "lossy"] | None] = None
    """`auto` builds its candidates from one step of each phase, in this order."""
    takes_fusions: ClassVar[bool] = False
    ranks_nodes: ClassVar[bool] = False
    """`auto` may keep its most sensitive nodes in float."""

    @abstractmethod
    def apply(self, model: ModelProto, options: Any, context: Context) -> ModelProto:
        """Raises a StepError if it does not fit the model."""

    def changes(self, model: ModelProto) -> bool:
        """False if applying it to this model can be skipped."""
        return True

    def for_family(self, options: Any, family: Family) -> Any:
        """With the defaults that depend on the processor."""
        return options

    def candidate(self, objective: Objective, file: OnnxFile) -> Any:
        """The options that `auto` tries, if any."""
        return None
