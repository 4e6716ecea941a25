"""Dropping the kernels that ONNX Runtime's reducer keeps though no model uses them.

A model that needs one is refused as it loads, like any model with a missing kernel.
"""

import re

from ortsmith.plan.operators.modes import UNLISTED
from ortsmith.plan.operators.parse import parse_operators
from ortsmith.plan.operators.required import ONNX, Argument, TypeUse
from ortsmith.plan.requirement import OPERATORS, Requirement
from ortsmith.runtime.edits.edit import Edit, blanked

_REGISTRATION = re.compile(
    r"^ *BuildKernelCreateInfo<ONNX_OPERATOR_(?:VERSIONED_)?TYPED_KERNEL_CLASS_NAME\(\s*kCpuExecutionProvider,"
    r"\s*kOnnxDomain,[\d,\s]+(u?int\d+_t),\s*(Add|Sub|Mul|Div|Neg|Equal|Greater|Less|DequantizeLinear)\)>,",
    re.MULTILINE,
)
_ENTRY = re.compile(r"^ +KERNEL_CREATE_INFO\w*\([\w, ]*?(\w+), k\w+\),$", re.MULTILINE)


def drop_implied_types(registrations: str, requirement: Requirement) -> str | None:
    """A session picks one of these kernels by the type of the node's first input, which the config lists."""
    required = parse_operators(requirement.operators, OPERATORS)

    def if_listed(match: re.Match[str]) -> str:
        first_input = Argument(ONNX, match[2], "inputs", 0)
        listed = first_input not in required.limited or TypeUse(first_input, (match[1],)) in required.types
        listed |= (ONNX, match[2]) in UNLISTED.operators and required.needs(UNLISTED)
        return match[0] if listed else blanked(match[0])

    return _REGISTRATION.sub(if_listed, registrations) if "BuildKernelCreateInfo<" in registrations else None


def keep_required(source: str, requirement: Requirement) -> str | None:
    """The reducer keeps every XNNPACK kernel, but a node becomes only the same operator or its quantized form."""
    required = parse_operators(requirement.operators, OPERATORS)
    names = {_plain(operator.name) for operator in required}
    quantized = any("Linear" in operator.name for operator in required)

    def if_required(entry: re.Match[str]) -> str:
        return entry[0] if _plain(entry[1]) in names and (quantized or "QLinear" not in entry[1]) else ""

    return _ENTRY.sub(if_required, source) if _ENTRY.search(source) else None


def _plain(operator: str) -> str:
    return re.sub("^(QLinear|Fused|Nhwc)", "", operator)


IMPLIED_TYPES = Edit(
    "drop unused integer kernels",
    "onnxruntime/core/providers/cpu/cpu_execution_provider.cc",
    drop_implied_types,
    # An extended build's optimizers add nodes at load, which may be of those types.
    concerns=lambda _, requirement: not requirement.features.extended,
)
XNNPACK_KERNELS = Edit(
    "drop unused XNNPACK kernels",
    "onnxruntime/core/providers/xnnpack/xnnpack_execution_provider.cc",
    keep_required,
    concerns=lambda _, requirement: "xnnpack" in requirement.features.providers,
)
