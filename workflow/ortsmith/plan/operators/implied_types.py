"""Types that one kernel needs in another's code.

Softmax, for one, calls Transpose's code. If a model transposes only int64, type reduction removes the float
code, and Softmax fails at run time although no Transpose node of floats exists.
"""

from dataclasses import replace

from ortsmith.plan.operators.element_types import is_float8
from ortsmith.plan.operators.required import CONTRIB, ONNX, Argument, RequiredOperators, TypeUse

TRANSPOSE = Argument(ONNX, "Transpose", "inputs")
CONCAT = Argument(ONNX, "Concat", "inputs")
SLICE = Argument(ONNX, "Slice", "inputs")
PAD = Argument(ONNX, "Pad", "inputs")
FLOAT = ("float",)

# The caller, the argument whose code it calls, and the types it needs there if its own are not limited: none means all.
CALLERS: tuple[tuple[str, str, Argument, tuple[str, ...]], ...] = (
    (ONNX, "Softmax", TRANSPOSE, ("float", "double")),
    (ONNX, "LogSoftmax", TRANSPOSE, ("float", "double")),
    (ONNX, "Hardmax", TRANSPOSE, FLOAT),
    (ONNX, "MeanVarianceNormalization", TRANSPOSE, FLOAT),
    (ONNX, "Einsum", TRANSPOSE, ()),
    (ONNX, "Scan", TRANSPOSE, ()),
    (CONTRIB, "QLinearSoftmax", TRANSPOSE, ("int8_t", "uint8_t")),
    (ONNX, "ConcatFromSequence", CONCAT, ()),
    (ONNX, "DynamicSlice", SLICE, ()),
    (CONTRIB, "Pad", PAD, FLOAT),
    (CONTRIB, "SoftmaxGrad_13", TRANSPOSE, FLOAT),
    (CONTRIB, "LogSoftmaxGrad_13", TRANSPOSE, FLOAT),
    (CONTRIB, "ConcatTraining", CONCAT, ()),
)


def with_implied_types(required: RequiredOperators) -> RequiredOperators:
    uses = set(required.types)
    unlimited = set()
    for domain, name, callee, fallback in CALLERS:
        if (domain, name) in required.names and callee in required.limited:
            own = [use.types[0] for use in required.types if use.argument == Argument(domain, name, "inputs")]
            uses.update(TypeUse(callee, (each,)) for each in own or fallback)
            if not (own or fallback):
                unlimited.add(callee)
    # Transpose picks its code by the sizes of its older types, which leave out float8.
    if any(use.argument == TRANSPOSE and is_float8(use.types[0]) for use in uses):
        uses.add(TypeUse(TRANSPOSE, ("uint8_t",)))
    return replace(required, types=frozenset(use for use in uses if use.argument not in unlimited))
