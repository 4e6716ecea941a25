"""What a target's runtime must be able to run."""

from typing import Literal, get_args

from pydantic import ConfigDict

from ortsmith.base.keys import key_of
from ortsmith.base.records import Record
from ortsmith.config.build import ProviderName
from ortsmith.plan.plan import PlannedTarget

OPERATORS = "required_operators.config"

TypeSupport = Literal["maps", "sparse", "optional", "float8"]


class Features(Record):
    """The optional parts of ONNX Runtime that a build keeps. Each provider that it has is a field too."""

    model_config = ConfigDict(extra="allow")

    ml_ops: bool = False
    contrib_ops: bool = False
    sparse: bool = False
    optional: bool = False
    float8: bool = False
    extended: bool = False
    """An extended minimal build, or more."""
    full: bool = False
    custom_ops: bool = False
    training: bool = False
    xnnpack: bool = False
    nnapi: bool = False
    qnn: bool = False

    @property
    def providers(self) -> list[ProviderName]:
        """Besides the CPU's."""
        return [name for name in get_args(ProviderName) if getattr(self, name, False)]


class Requirement(Record):
    """What one target's runtime must be able to run."""

    operators: str
    """The canonical operator config."""
    features: Features

    def ingredients(self, planned: PlannedTarget) -> dict[str, str]:
        return planned.ingredients | {"operators": key_of(self.operators), "features": key_of(self.features)}

    def runtime_key(self, planned: PlannedTarget) -> str:
        return key_of(self.ingredients(planned))


class Requirements(Record):
    targets: dict[str, Requirement]
