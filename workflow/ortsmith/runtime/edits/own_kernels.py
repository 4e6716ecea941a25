"""Adding ortsmith's own kernels to ONNX Runtime's."""

from pathlib import Path

from ortsmith.plan.operators.parse import parse_operators
from ortsmith.plan.operators.required import OWN
from ortsmith.plan.requirement import OPERATORS, Requirement
from ortsmith.runtime.edits.edit import Edit, read_source

SOURCES = Path(__file__).parents[1] / "kernels"
IN_TREE = "onnxruntime/core/providers/cpu/ortsmith"
"""CMake compiles whatever lies there."""
ADAPTER = "operators.cc"
"""The only source that includes ONNX Runtime's headers."""

_START = "Status RegisterCPUKernels(KernelRegistry& kernel_registry) {"


def own_operators(requirement: Requirement) -> list[str]:
    return [each.name for each in parse_operators(requirement.operators, OPERATORS) if each.domain == OWN]


def own_sources(requirement: Requirement) -> dict[str, str]:
    """By path in the tree. None for a runtime without an operator of ours."""
    paths = sorted(SOURCES.glob("[!.]*")) if own_operators(requirement) else ()
    return {f"{IN_TREE}/{path.name}": read_source(path) for path in paths}


def _register(text: str, requirement: Requirement) -> str | None:
    names = own_operators(requirement)
    declared = "".join(f"onnxruntime::Status Register{name}(onnxruntime::KernelRegistry&); " for name in names)
    calls = "".join(f" ORT_RETURN_IF_ERROR(::ortsmith::Register{name}(kernel_registry));" for name in names)
    registering = f"}} namespace ortsmith {{ {declared}}} namespace onnxruntime {{ {_START}{calls}"
    return text.replace(_START, registering) if _START in text else None


REGISTRATION = Edit(
    "register ortsmith's kernels",
    "onnxruntime/core/providers/cpu/cpu_execution_provider.cc",
    _register,
    is_fix=True,
    concerns=lambda _, requirement: bool(own_operators(requirement)),
)
