"""Dropping the integer kernels that ONNX Runtime's reducer keeps though no model uses them.

A session picks one of these kernels by the type of the node's first input, and the config lists that type
for every node. A model that needs another is refused as it loads, like any model with a missing kernel.
"""

import re

from ortsmith.operators.required import ONNX, Argument, RequiredOperators, TypeUse
from ortsmith.runtime.fast.slicing import blanked

_REGISTRATION = re.compile(
    r"^ *BuildKernelCreateInfo<ONNX_OPERATOR_(?:VERSIONED_)?TYPED_KERNEL_CLASS_NAME\(\s*kCpuExecutionProvider,"
    r"\s*kOnnxDomain,[\d,\s]+(int32_t|int64_t),\s*(Add|Sub|Mul|Div|Neg|Equal|Greater|Less)\)>,",
    re.MULTILINE,
)


def drop_implied_types(registrations: str, required: RequiredOperators) -> str:
    def if_listed(match: re.Match[str]) -> str:
        first_input = Argument(ONNX, match[2], "inputs", 0)
        listed = first_input not in required.limited or TypeUse(first_input, (match[1],)) in required.types
        return match[0] if listed else blanked(match[0])

    return _REGISTRATION.sub(if_listed, registrations)
