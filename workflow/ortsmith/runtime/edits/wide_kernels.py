"""Letting a minimal build choose MLAS's AVX-512, VNNI-512 and AMX kernels, which it compiles and then hides."""

import re

from ortsmith.plan.operators.required import BLOCKED
from ortsmith.plan.requirement import Requirement
from ortsmith.runtime.edits import dispatch
from ortsmith.runtime.edits.edit import Edit, blanked, plain, replacing

_GUARD = "#if !defined(ORT_MINIMAL_BUILD)"
# Minimal builds do not compile these.
_ABSENT = re.compile(r"this->(?:FpQ4|Q8Q4)GemmDispatch = &\w+;")


def _unguarded(text: str) -> str:
    return _ABSENT.sub(lambda match: blanked(match[0], ";"), text.replace(_GUARD, "#if 1"))


def _concerns(_: str, requirement: Requirement) -> bool:
    """AVX-512 doubles the block of the NCHWc layout, and a model that has that layout has one block size."""
    return not requirement.features.full and BLOCKED not in requirement.operators


SYMMETRIC = "onnxruntime/core/mlas/lib/convsym.cpp"
WIDE_KERNELS = (
    Edit("define the AVX-512 integer convolutions", SYMMETRIC, plain(_unguarded), concerns=_concerns),
    Edit("choose AVX-512 and AMX kernels at run time", dispatch.SOURCE, plain(_unguarded), concerns=_concerns),
    Edit(
        "keep one copy of the AMX kernel",
        "onnxruntime/core/mlas/lib/qgemm_kernel_amx.cpp",
        replacing((r"MLAS_FORCEINLINE(?=\s+size_t\s+MlasGemmQuantKernel<)", "__attribute__((noinline))")),
    ),
)
