"""One runtime to make, the means to make it, and what an engine delivers."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import psutil

from ortsmith.base import host
from ortsmith.base.keys import key_of
from ortsmith.config.build import BuildSettings
from ortsmith.plan.messages import Messages
from ortsmith.plan.plan import Plan, PlannedTarget
from ortsmith.plan.requirement import Requirement
from ortsmith.plan.runtime import KernelGroups
from ortsmith.plan.shipment import Shipment
from ortsmith.tools.environments.converter import converter_python, ensure_converter
from ortsmith.tools.platforms.platform import Platform
from ortsmith.tools.platforms.registry import platform_of
from ortsmith.tools.platforms.toolchain import Toolchain
from ortsmith.tools.sources.prepare import Sources, ensure_sources

RUNNER = Path(__file__).with_name("runner")
"""The sources of the programs that run models on a device."""
BYTES_PER_COMPILER = 1_500_000_000
CGROUP_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


@dataclass(frozen=True)
class BuildRequest:
    plan: Plan
    planned: PlannedTarget
    requirement: Requirement
    threads: int

    @classmethod
    def of(cls, shipment: Shipment) -> Self:
        return cls(shipment.plan, shipment.planned, shipment.requirement, shipment.threads)

    @property
    def platform(self) -> Platform:
        return platform_of(self.planned.target, self.plan.config)

    @property
    def settings(self) -> BuildSettings:
        return self.plan.config.build

    @cached_property
    def sources(self) -> Sources:
        return ensure_sources(self.plan)

    @cached_property
    def toolchain(self) -> Toolchain:
        return self.platform.toolchain(self.plan.cache)

    @property
    def tools_key(self) -> str:
        """Covers the source and the toolchain, and where they lie."""
        tools = [self.planned.ingredients.get(name) for name in ("toolchain", "providers")]
        return key_of(tools, self.sources.root, self.toolchain.cmake_defines(), self.toolchain.compiler)

    @cached_property
    def python(self) -> Path:
        """For ONNX Runtime's scripts."""
        return converter_python(self.plan.cache, self.plan.config.onnxruntime)

    @cached_property
    def script_variables(self) -> dict[str, str]:
        """Without flatbuffers to import, ONNX Runtime's scripts turn type reduction off and say nothing."""
        converter = ensure_converter(self.plan.cache, self.plan.config.onnxruntime)
        return {"PYTHONPATH": str(converter), "PYTHONDONTWRITEBYTECODE": "1"}

    @cached_property
    def environment(self) -> dict[str, str]:
        # git would describe whichever repository happens to hold the cache.
        ceiling = {"GIT_CEILING_DIRECTORIES": str(self.sources.root.parent)}
        return self.toolchain.environment() | self.script_variables | ceiling

    @cached_property
    def compilers(self) -> int:
        """How many may run at once."""
        return max(1, min(self.threads, host.usable_cores(), _usable_memory() // BYTES_PER_COMPILER))


def _usable_memory() -> int:
    containers = [path.read_text().strip() for path in CGROUP_LIMITS if path.exists()]
    limits = [int(limit) for limit in containers if limit.isdigit()]
    limits.append(int(os.environ.get("SLURM_MEM_PER_NODE", 0)) * 2**20)
    return min([psutil.virtual_memory().available, *filter(None, limits)])


@dataclass(frozen=True)
class Linked:
    library: Path
    """With its symbols, if the engine keeps them."""
    engine: str
    flags: tuple[str, ...]
    edits: dict[str, str] = field(default_factory=dict)
    code_sizes: dict[str, int] = field(default_factory=dict)
    """Bytes of functions and named data, by component."""
    kernel_groups: KernelGroups = ()
    trimmed_functions: tuple[str, ...] = ()
    messages: Messages | None = None


class UnsupportedTree(Exception):
    """The fast engine does not understand this version of ONNX Runtime."""
