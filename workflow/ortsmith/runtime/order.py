"""One runtime to make, and the means to make it."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import psutil

from ortsmith import host
from ortsmith.config.build import BuildSettings
from ortsmith.environments.converter import converter_python, ensure_converter
from ortsmith.formats.choice import Formats
from ortsmith.job import Job
from ortsmith.keys import key_of
from ortsmith.outcomes import Requirement
from ortsmith.plan import Plan, PlannedTarget
from ortsmith.platforms import platform_of
from ortsmith.platforms.toolchain import Toolchain
from ortsmith.sources.prepare import Sources, ensure_sources

RUNNER = Path(__file__).with_name("runner")
"""The sources of the programs that run models on a device."""
BYTES_PER_COMPILER = 1_500_000_000
CGROUP_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


@dataclass(frozen=True)
class Order:
    plan: Plan
    planned: PlannedTarget
    requirement: Requirement
    threads: int

    @classmethod
    def of(cls, job: Job) -> "Order":
        return cls(job.plan, job.target, job.requirement, job.threads)

    @property
    def settings(self) -> BuildSettings:
        return self.plan.config.build

    @property
    def formats(self) -> Formats:
        return Formats.of_planned(self.planned, self.plan.config)

    @cached_property
    def sources(self) -> Sources:
        return ensure_sources(self.plan)

    @cached_property
    def toolchain(self) -> Toolchain:
        return platform_of(self.planned.target, self.plan.config).toolchain(self.plan.cache)

    @property
    def tools_key(self) -> str:
        """Covers the source and the toolchain, and where they lie."""
        tools = [self.planned.ingredients.get(name) for name in ("toolchain", "QNN SDK")]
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
