"""Dropping the XNNPACK kernels of operators that no model has. ONNX Runtime's reducer keeps them all.

The provider takes a node only as that same operator, or as its quantized form.
"""

import re

from ortsmith.operators.required import RequiredOperators

SOURCE = "xnnpack_execution_provider.cc"

_ENTRY = re.compile(r"^ +KERNEL_CREATE_INFO\w*\([\w, ]*?(\w+), k\w+\),$", re.MULTILINE)


def keep_required(source: str, required: RequiredOperators) -> str:
    names = {_plain(operator.name) for operator in required}
    quantized = any("Linear" in operator.name for operator in required)

    def if_required(entry: re.Match[str]) -> str:
        return entry[0] if _plain(entry[1]) in names and (quantized or "QLinear" not in entry[1]) else ""

    return _ENTRY.sub(if_required, source)


def _plain(operator: str) -> str:
    return re.sub("^(QLinear|Fused|Nhwc)", "", operator)
