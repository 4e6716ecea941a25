"""The whole config. The JSON Schema and the reference page are generated from it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import (
    Field,
    ValidationInfo,
    field_validator,
)

from ortsmith.config.benchmark import BenchmarkSettings, DeviceSettings
from ortsmith.config.build import BuildSettings, CacheSettings, SourceSettings
from ortsmith.config.custom import CustomLibrary, LibraryName
from ortsmith.config.models import ConvertSettings, ModelSettings
from ortsmith.config.platforms import AndroidSettings, AppleSettings
from ortsmith.config.settings import LocalPath, Settings, one_or_more
from ortsmith.config.targets import TARGETS
from ortsmith.config.verdicts import LowestVerdict

if TYPE_CHECKING:
    TargetName = str
else:
    TargetName = Literal[("host", *TARGETS)]


def release_of(version: str) -> tuple[int, ...]:
    """For comparing versions."""
    return tuple(map(int, version.split(".")))


class Config(Settings):
    """`config/config.yaml`. Paths are relative to the working directory."""

    onnxruntime: Annotated[str, Field(pattern=r"^\d+\.\d+\.\d+$")] = "1.21.0"
    """One version for the converter and the runtime."""
    app_version: str | None = None
    """Your application's version, which labels the benchmark history."""
    models: dict[str, ModelSettings] = {}
    """The models to ship, by name."""
    model_dirs: Annotated[tuple[LocalPath, ...], *one_or_more(LocalPath, min_length=0)] = ()
    """Folders searched recursively for more `.onnx` files."""
    operator_configs: Annotated[tuple[LocalPath, ...], *one_or_more(LocalPath, min_length=0)] = ()
    """Hand-written operator configs to merge in."""
    custom_operators: dict[LibraryName, CustomLibrary] = {}
    """Libraries of custom operators, by name. The converter and every target register all of them."""
    targets: Annotated[tuple[TargetName, ...], *one_or_more(TargetName, split=True)] = ("host",)
    """What to build for."""
    lowest_verdict: LowestVerdict = "unverified"
    """The lowest verdict with which a run succeeds. `ORTSMITH_LOWEST_VERDICT` replaces the default, and the `ci`
    profile sets that to `proxy`."""
    source: SourceSettings = SourceSettings()
    build: BuildSettings = BuildSettings()
    convert: Annotated[ConvertSettings, Field(validate_default=True)] = ConvertSettings()
    android: AndroidSettings = AndroidSettings()
    apple: AppleSettings = AppleSettings()
    cache: CacheSettings = CacheSettings()
    benchmark: BenchmarkSettings = BenchmarkSettings()
    choices: LocalPath = Path("optimize-choices")
    """The folder that records what `optimize: auto` chose. Commit it."""
    devices: dict[str, DeviceSettings] = {}
    """Other machines to verify and benchmark on, by name. Local and emulated devices need no entry."""

    @field_validator("convert")
    @classmethod
    def _leave_nodes_to_providers(cls, convert: ConvertSettings, info: ValidationInfo) -> ConvertSettings:
        if not ("build" in info.data and info.data["build"].accelerators):
            return convert
        if convert.style == "Fixed" and "style" in convert.model_fields_set:
            raise ValueError("`build.providers` needs `style: Runtime`, as `Fixed` gives every node to the CPU")
        return convert.model_copy(update={"style": "Runtime"})
