"""The parts of kernels that only some nodes need, and which a runtime leaves out if no model has such a node.

A setting's key is an attribute's name, or an input's position, whose value is then its type.
A config names the modes that are left out, so one that is older than a mode rightly says that its runtime has it.
"""

from functools import cache

from ortsmith.plan.operators.required import CONTRIB, ONNX, WITHOUT, Mode

PATTERNS = "__patterns"
"""A Tokenizer's attribute, with its patterns as tables. ONNX's checks pass over names that start so."""
ABSENT, ZERO, MINUS_ONE, OTHER = "", "0", "-1", "other"
"""All that is told apart in an attribute that is not a string."""

_PAD = ((ONNX, "Pad"), (CONTRIB, "Pad"))
_SOFTMAX = ((ONNX, "Softmax"), (ONNX, "LogSoftmax"))
_KEEP_INTEGERS = ("Cast", "Concat", "DequantizeLinear", "Gather", "Max", "Min", "Pad", "Slice", "Split")

RE2 = Mode("Tokenizer.re2", ((CONTRIB, "Tokenizer"),), ((PATTERNS, ABSENT),))
CONSTANT = Mode("Pad.constant", _PAD, (("mode", "constant"), ("mode", ABSENT)))
EDGE = Mode("Pad.edge", _PAD, (("mode", "edge"),))
REFLECT = Mode("Pad.reflect", _PAD, (("mode", "reflect"),))
WRAP = Mode("Pad.wrap", _PAD, (("mode", "wrap"),))
INNER_AXIS = Mode("Softmax.axis", _SOFTMAX, (("axis", ZERO), ("axis", OTHER)))
INT4 = Mode("Transpose.int4", ((ONNX, "Transpose"),), (("0", "tensor(int4)"), ("0", "tensor(uint4)")))
UNLISTED = Mode("unlisted_types", tuple((ONNX, name) for name in _KEEP_INTEGERS))
"""The types that these keep whatever a config lists. No node needs them, but a hand-written config may."""

MODES = (CONSTANT, EDGE, REFLECT, WRAP, RE2, INNER_AXIS, INT4, UNLISTED)


@cache
def modes_of(domain: str, name: str) -> tuple[Mode, ...]:
    return tuple(mode for mode in MODES if (domain, name) in mode.operators)


def unused_in(config: str) -> frozenset[Mode]:
    lines = (line.removeprefix(WITHOUT) for line in config.splitlines() if line.startswith(WITHOUT))
    names = {name.strip() for line in lines for name in line.split(",")}
    return frozenset(mode for mode in MODES if mode.name in names)
