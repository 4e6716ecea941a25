"""The `benchmark` and `devices` settings."""

import math
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveInt,
    model_validator,
)

from ortsmith.config.build import ProviderName
from ortsmith.config.models import Level
from ortsmith.config.settings import LocalPath, Settings, one_or_more

ProviderMode = Literal[ProviderName, "auto"]
ModelLoading = Literal["path", "mapped"]
ExecutionMode = Literal["sequential", "parallel"]
Threads = Annotated[PositiveInt, Field(le=1024)]
MAX_SCENARIOS = 256


class BenchmarkSettings(Settings):
    """How latency is measured. Every combination of the session options is timed, for each model and device."""

    warmups: Annotated[int, Field(ge=0, le=1000)] = 5
    """Runs before the clock starts."""
    runs: Annotated[int, Field(ge=30, le=100_000)] = 30
    """Timed runs."""
    threads: Annotated[tuple[Threads, ...], *one_or_more(Threads)] = (1, 2, 4)
    """Intra-op threads. Counts above a device's cores are left out."""
    inter_op_threads: Annotated[tuple[Threads, ...], *one_or_more(Threads)] = (1,)
    """Threads that run operators side by side, in `parallel` mode."""
    execution_mode: Annotated[tuple[ExecutionMode, ...], *one_or_more(ExecutionMode)] = ("sequential",)
    """Whether independent operators may run side by side."""
    optimization_level: Annotated[tuple[Level, ...], *one_or_more(Level)] = ("all",)
    """Optimization at load, which matters only for `Runtime`-style models."""
    memory_pattern: Annotated[tuple[bool, ...], *one_or_more(bool)] = (True,)
    """Plan one allocation from the first run's."""
    cpu_arena: Annotated[tuple[bool, ...], *one_or_more(bool)] = (True,)
    """Keep freed memory for reuse."""
    provider: Annotated[tuple[ProviderMode, ...], *one_or_more(ProviderMode, min_length=0)] = ()
    """By default `cpu` and each that was built. One named here must be available; `auto` tries QNN, NNAPI, the CPU."""
    loading: Annotated[tuple[ModelLoading, ...], *one_or_more(ModelLoading, min_length=0)] = ()
    """`mapped` uses the weights in place, from a memory-mapped file. By default both, for models of 4 MB and more."""
    compare_with_stock: bool = True
    """Also time the original models on the library of ONNX Runtime's own wheel, where the device can load it."""
    min_battery: Annotated[int, Field(ge=0, le=100)] = 40
    """Percent of charge below which a device is not timed."""
    max_temperature: NonNegativeFloat = 80
    """Degrees Celsius above which a device is not timed."""
    wait_seconds: Annotated[int, Field(ge=0, le=86_400)] = 60
    """How long to wait for a device to cool or charge."""
    history: LocalPath = Path("benchmark-history")
    """The folder that keeps every benchmark's figures. No run removes anything from it."""
    max_slowdown: Annotated[float, Field(ge=0, le=4)] | None = None
    """Fail if a median is slower than its baseline by more than noise and this share, such as `0.1` for 10%."""
    baseline_version: str | None = None
    """Take baselines from this `app_version`, instead of from the latest build that passed."""

    @property
    def matrix(self) -> dict[str, tuple[object, ...]]:
        """The distinct values of each session option."""
        names = ("threads", "inter_op_threads", "execution_mode", "optimization_level", "memory_pattern", "cpu_arena")
        return {name: tuple(dict.fromkeys(getattr(self, name))) for name in (*names, "provider", "loading")}

    @property
    def has_gate(self) -> bool:
        return self.max_slowdown is not None or bool(set(self.provider) - {"cpu", "auto"})

    @model_validator(mode="after")
    def _few_enough(self) -> Self:
        if (count := math.prod(len(values) or 1 for values in self.matrix.values())) > MAX_SCENARIOS:
            raise ValueError(f"the session options make {count} combinations; list at most {MAX_SCENARIOS}")
        return self


class DeviceSettings(Settings):
    """An Android device or a Linux machine, which verifies and times each target that it can run."""

    ssh: str | None = None
    """Reach it as `host`, `user@host` or `ssh://user@host:port`, with your keys and `~/.ssh/config`."""
    adb: str | None = None
    """Reach it by this serial from `adb devices`. `all` stands for every attached device."""
    folder: str | None = None
    """Where to keep `ortsmith-device/` and run programs. By default `~/.cache`, or Android's `/data/local/tmp`."""

    @model_validator(mode="before")
    @classmethod
    def _no_short_form(cls, value: object) -> object:
        if isinstance(value, str):
            raise ValueError(f"say how to reach it: `{{ssh: {value}}}` or `{{adb: {value}}}`")
        return value

    @model_validator(mode="after")
    def _one_address(self) -> Self:
        if bool(self.ssh) == bool(self.adb):
            raise ValueError("give either `ssh` or `adb`")
        if self.ssh and not re.fullmatch(r"\w[\w.@:/%+\[\]-]*", self.ssh):
            raise ValueError("`ssh` takes `host`, `user@host` or `ssh://user@host:port`; options go in ~/.ssh/config")
        if not f"{self.folder}{self.adb}".isprintable():
            raise ValueError("`adb` and `folder` take one line of text")
        return self
