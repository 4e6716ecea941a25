"""Compiling for size alone the code of a kernel that only checks its arguments and works out shapes.

Its loops over elements are in MLAS, Eigen, `memcpy` or functions that keep their optimization.
"""

import re
from collections.abc import Callable, Collection

from ortsmith.plan.operators.required import OWN
from ortsmith.runtime.edits.edit import Edit, plain
from ortsmith.runtime.edits.modes import CPU, required_by

_COMMON_LOOPS = ("core/framework/op_kernel.h", "core/platform/threadpool.h", "core/util/math_cpuonly.h")
_REDUCTIONS = ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare")


def _all_but(*headers: str) -> Callable[[str], str]:
    """The headers have loops. They are read first, so their functions stay as they are."""
    first = "".join(f'#include "{header}"\n' for header in (*_COMMON_LOOPS, *headers))
    start = f"{first}#pragma clang attribute push(__attribute__((minsize)), apply_to = function)\n#line 1\n"
    return lambda source: f"{start}{source}\n#pragma clang attribute pop\n" if "#include" in source else source


def _only(*functions: str) -> Callable[[str], str]:
    """A lambda inside one of them stays as it is."""
    definition = re.compile(rf"^(?=(?:Status|void|bool|FastReduceKind) (?:{'|'.join(functions)})\()", re.MULTILINE)
    return lambda source: definition.sub("__attribute__((minsize)) ", source)


def _edit(file: str, change: Callable[[str], str], *names: str, label: str = "") -> Edit:
    def is_used(used: Collection[tuple[str, str]]) -> bool:
        return any(domain != OWN and name in names for domain, name in used)

    return Edit(
        f"compile the set-up of {label or names[0]} for size",
        f"{CPU}/{file}.cc",
        plain(change),
        concerns=lambda _, requirement: is_used(required_by(requirement).names),
    )


SMALL_SET_UP = (
    _edit("controlflow/if", _all_but(), "If"),
    _edit("math/gemm", _all_but(), "Gemm", "FusedGemm"),
    _edit("math/matmul", _all_but(), "MatMul", "FusedMatMul"),
    _edit("math/softmax", _all_but(), "Softmax", "LogSoftmax"),
    _edit("nn/conv", _all_but(), "Conv", "FusedConv"),
    _edit("nn/flatten", _all_but(), "Flatten"),
    _edit(
        "nn/pool",
        _all_but("core/providers/cpu/nn/pool_functors.h"),
        "MaxPool",
        "AveragePool",
        "GlobalAveragePool",
        "GlobalMaxPool",
        label="pooling",
    ),
    _edit(
        "reduction/reduction_ops",
        _only(
            r"CommonFastReduce\w+",
            r"CommonReduce\w+",
            "OptimizeShapeForFastReduce",
            "check_and_reduce_empty_set_input",
            r"Reduce\w+<T>::Compute",
        ),
        *(f"Reduce{name}" for name in _REDUCTIONS),
        label="reductions",
    ),
    _edit("tensor/concat", _all_but("core/framework/copy.h"), "Concat"),
    _edit("tensor/expand", _only("Expand<T>::Compute"), "Expand"),
    _edit("tensor/gather", _only("GatherBase::PrepareForCompute", "Gather::Compute"), "Gather"),
    _edit("tensor/reshape", _all_but(), "Reshape"),
    _edit("tensor/shape_op", _all_but(), "Shape"),
    _edit("tensor/slice", _all_but("core/providers/cpu/tensor/utils.h"), "Slice"),
    _edit("tensor/split", _all_but("core/framework/copy.h"), "Split"),
    _edit("tensor/squeeze", _all_but(), "Squeeze"),
    _edit("tensor/unsqueeze", _all_but(), "Unsqueeze"),
)
