"""Every setting. The JSON Schema and the reference page are generated from these classes."""

import os
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    ByteSize,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from ortsmith.record import Record

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Fraction = Annotated[float, Field(ge=0, le=1)]
# Unlike Path.expanduser, this leaves the name of an unknown user as it is.
LocalPath = Annotated[Path, AfterValidator(lambda path: Path(os.path.expanduser(path)))]  # noqa: PTH111
Switch = bool | Literal["auto"]
TargetName = Literal["host", "linux-x86_64", "linux-aarch64"]


class Settings(Record):
    model_config = ConfigDict(use_attribute_docstrings=True, allow_inf_nan=False)


class Tolerance(Settings):
    """How far outputs may be from the original model's. Every limit that is set must hold."""

    rtol: NonNegativeFloat | None = None
    """Allowed error of each element, relative to the expected value."""
    atol: NonNegativeFloat | None = None
    """Allowed absolute error of each element."""
    min_cosine: Fraction | None = None
    """Lowest cosine similarity of each floating-point output."""
    min_top1_agreement: Fraction | None = None
    """Lowest share of rows whose largest element stays the same."""


class ModelSettings(Settings):
    """One model. A plain string stands for `path`."""

    path: LocalPath | None = None
    """The `.onnx` file: on disk, or inside the `pypi` wheel or the `huggingface` repository."""
    url: str | None = None
    """Download the model from this address."""
    pypi: str | None = None
    """Take the model from this wheel, written `name==version`."""
    huggingface: str | None = None
    """Take the model from this repository, written `owner/name` or `owner/name@revision`."""
    sha256: Sha256 | None = None
    """Digest of the `.onnx` file. Required for `url`, `pypi` and `huggingface`."""
    samples: LocalPath | None = None
    """Inputs to verify with: an `.npz` of arrays by input name, or a folder of `.npz` or `test_data_set_*`."""
    shapes: dict[str, tuple[NonNegativeInt, ...]] = {}
    """Shapes of the generated inputs, by input name, when there are no samples."""
    tolerance: Tolerance | None = None
    """Replaces the default limits, which follow the model's precision."""

    @property
    def is_remote(self) -> bool:
        return bool(self.url or self.pypi or self.huggingface)

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, value: object) -> object:
        return {"path": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(map(bool, (self.url, self.pypi, self.huggingface))) > 1:
            raise ValueError("give only one of `url`, `pypi` and `huggingface`")
        if bool(self.url) == bool(self.path):
            raise ValueError("give either `path` or `url`")
        return self


class ConvertSettings(Settings):
    """How models become `.ort` files."""

    style: Literal["Fixed", "Runtime"] = "Fixed"
    """`Fixed` bakes optimizations in. `Runtime` saves them to apply at load, in a larger, extended minimal build."""
    level: Literal["disable", "basic", "extended", "all"] = "all"
    """ONNX Runtime's graph optimization level."""


class SourceSettings(Settings):
    """Where ONNX Runtime's source comes from."""

    origin: Literal["auto", "debian", "upstream"] = "auto"
    """`auto` takes `path` or `mirror` if set, then Debian's packages where it can, then the upstream release."""
    path: Path | None = None
    """A checkout of ONNX Runtime at the configured version. It is never written to."""
    mirror: str | None = None
    """A folder or address that holds each upstream archive under `<host>/<path>`."""
    sha256: Sha256 | None = None
    """Digest of the upstream release archive."""
    dependency_hashes: dict[str, Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]] = {}
    """SHA-1 to accept, by name in `cmake/deps.txt`, for an archive that its host has repacked."""


class BuildSettings(Settings):
    """How the runtime is compiled."""

    exceptions: bool = True
    """`false` is smaller, but errors abort the process."""
    formats: Annotated[tuple[Literal["shared"], ...], Field(min_length=1)] = ("shared",)
    """What to ship."""
    config: Literal["MinSizeRel", "Release"] = "MinSizeRel"
    """`Release` optimizes all code for speed."""
    engine: Literal["fast", "upstream"] = "fast"
    """`upstream` runs ONNX Runtime's own `build.py`: slower and larger, but it relies on nothing else."""
    type_reduction: bool = True
    """Keep each operator only for the element types the models use."""
    ml_ops: Switch = "auto"
    """Support for `ai.onnx.ml` operators and map values. `auto` follows the models."""
    contrib_ops: Switch = "auto"
    """Support for `com.microsoft` operators. `auto` follows the models."""
    max_size: ByteSize | None = None
    """Fail if a library is larger than this, such as `900 kB`."""
    toolchain: LocalPath | None = None
    """Your own LLVM: a folder whose `bin/` has `clang`, `ld.lld` and the `llvm-*` tools."""


class CacheSettings(Settings):
    """Sharing finished runtimes between machines."""

    shared: str | None = None
    """A folder, or any address that fsspec can open, to take runtimes from before compiling."""
    push: bool = True
    """Also store new runtimes there."""


class BenchmarkSettings(Settings):
    """How latency is measured."""

    warmups: Annotated[int, Field(ge=0, le=1000)] = 5
    """Runs before the clock starts."""
    runs: Annotated[int, Field(ge=30, le=100_000)] = 30
    """Timed runs."""
    threads: Annotated[PositiveInt, Field(le=1024)] = 1
    """Intra-op threads."""


class Devices(Settings):
    """Local and emulated devices need no entry."""


class Config(Settings):
    """`config/config.yaml`. Paths are relative to the working directory."""

    onnxruntime: Annotated[str, Field(pattern=r"^\d+\.\d+\.\d+$")] = "1.21.0"
    """One version for the converter and the runtime."""
    models: dict[str, ModelSettings] = {}
    """The models to ship, by name."""
    model_dirs: tuple[LocalPath, ...] = ()
    """Folders searched recursively for more `.onnx` files."""
    operator_configs: tuple[LocalPath, ...] = ()
    """Hand-written operator configs to merge in."""
    targets: Annotated[tuple[TargetName, ...], Field(min_length=1)] = ("host",)
    """What to build for."""
    convert: ConvertSettings = ConvertSettings()
    source: SourceSettings = SourceSettings()
    build: BuildSettings = BuildSettings()
    cache: CacheSettings = CacheSettings()
    benchmark: BenchmarkSettings = BenchmarkSettings()
    devices: Devices = Devices()
