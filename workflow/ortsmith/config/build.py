"""The `source`, `build` and `cache` settings."""

from typing import Annotated, Literal, Self, get_args

from pydantic import (
    ByteSize,
    Field,
    model_validator,
)

from ortsmith.base.addresses import Address
from ortsmith.base.keys import Sha256
from ortsmith.config.custom import CMakeName
from ortsmith.config.settings import LocalPath, Settings, one_or_more

FormatName = Literal["shared", "static", "wheel", "aar"]
PythonVersion = Literal["3.10", "3.11", "3.12", "3.13"]
Switch = bool | Literal["auto"]
ProviderName = Literal["cpu", "xnnpack", "nnapi", "qnn"]
Trim = Literal["api", "logging", "memory_patterns", "messages", "parallel", "profiling"]
FunctionName = Annotated[str, Field(pattern=r"^\w+$")]


class SourceSettings(Settings):
    """Where ONNX Runtime's source comes from."""

    origin: Literal["auto", "debian", "upstream"] = "auto"
    """`auto` takes `path` or `mirror` if set, then Debian's packages where it can, then the upstream release."""
    path: LocalPath | None = None
    """A checkout of ONNX Runtime at the configured version. It is never written to."""
    mirror: Address | None = None
    """A folder or address that holds each upstream archive under `<host>/<path>`."""
    sha256: Sha256 | None = None
    """Digest of the upstream release archive. Without it, `ortsmith.lock` records the first one seen."""
    dependency_hashes: dict[str, Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]] = {}
    """SHA-1 to accept, by name in `cmake/deps.txt`, for an archive that its host has repacked."""
    patches: Annotated[tuple[LocalPath, ...], *one_or_more(LocalPath, min_length=0)] = ()
    """Files from `git diff`, applied in order to a copy of the source."""


class BuildSettings(Settings):
    """How the runtime is compiled."""

    exceptions: bool = True
    """`false` is smaller, but some errors abort the process."""
    formats: Annotated[tuple[FormatName, ...], *one_or_more(FormatName)] = ("shared",)
    """What to ship. Each target gets those that exist for it. `aar` packs the Android targets with the Java API."""
    python_versions: Annotated[tuple[PythonVersion, ...], *one_or_more(PythonVersion, min_length=0)] = ()
    """The CPython versions that get a `wheel`. Without any, the one that runs ortsmith."""
    embed_models: bool = False
    """Also ship each model as a C array."""
    providers: Annotated[tuple[ProviderName, ...], *one_or_more(ProviderName, min_length=0)] = ()
    """Execution providers besides the CPU's. `nnapi` and `qnn` are built only for Android. Implies `Runtime` style."""
    kind: Literal["auto", "minimal", "extended", "full"] = "auto"
    """`extended` optimizes at load, and `full` also loads `.onnx` files. `auto` is the smallest that suffices."""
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
    cmake_defines: dict[CMakeName, str] = {}
    """More CMake variables for ONNX Runtime's build, such as `CMAKE_CXX_FLAGS`."""
    trim: Annotated[tuple[Literal[Trim, "all"], ...], *one_or_more(Literal[Trim, "all"], 0, split=True)] = ()
    """Parts of ONNX Runtime to leave out, for a smaller library."""
    keep_functions: Annotated[tuple[FunctionName, ...], *one_or_more(FunctionName, 0, split=True)] = ()
    """Functions of `OrtApi` to keep although `api` is trimmed, such as `SessionGetModelMetadata`."""
    max_size: ByteSize | None = None
    """Fail if a library is larger than this, such as `900 kB`."""
    toolchain: LocalPath | None = None
    """Your own LLVM for Linux targets: a folder whose `bin/` has `clang`, `ld.lld` and the `llvm-*` tools."""
    qnn_sdk: LocalPath | None = None
    """The folder of Qualcomm's AI Engine Direct SDK, for the `qnn` provider."""
    armv7_root: LocalPath | None = None
    """The root under which `g++-arm-linux-gnueabihf` is installed, for `linux-armv7`. Needed except on Debian."""

    @property
    def accelerators(self) -> list[ProviderName]:
        return sorted(set(self.providers) - {"cpu"})

    @property
    def trimmed(self) -> list[Trim]:
        """With `all`, profiling stays in a build with providers, as their verification reads a profile."""
        needed = {"profiling"} if self.accelerators else set()
        return [part for part in get_args(Trim) if part in self.trim or ("all" in self.trim and part not in needed)]

    @model_validator(mode="after")
    def _can_be_trimmed(self) -> Self:
        if self.trim and self.engine != "fast":
            raise ValueError("only the `fast` engine can `trim`: remove one of the two settings")
        if self.accelerators and "profiling" in self.trim:
            raise ValueError("verifying `providers` needs profiling: take it out of `trim`")
        return self

    @model_validator(mode="after")
    def _providers_can_be_built(self) -> Self:
        if self.accelerators and self.contrib_ops is False:
            raise ValueError(
                f"the `{self.accelerators[0]}` provider needs contrib operators: set `contrib_ops` to `auto`"
            )
        if "qnn" in self.providers and not self.qnn_sdk:
            raise ValueError("the `qnn` provider needs Qualcomm's SDK: set `qnn_sdk` to its folder")
        return self


class CacheSettings(Settings):
    """Sharing finished runtimes between machines."""

    shared: Address | None = None
    """A folder, or any address that fsspec can open, to take runtimes from before compiling."""
    push: bool = True
    """Also store new runtimes there."""
