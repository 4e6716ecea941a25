"""The parts of kernels that only some nodes need, and which a runtime leaves out if no model has such a node.

A setting's key is an attribute's name, or an input's position, whose value is then its type. `#name` gives a list's
length, up to 3. `>name` gives `other` if a list holds more than 1, and `+` if there is a second output.
A config names the modes that are left out, so one that is older than a mode rightly says that its runtime has it.
"""

from functools import cache

from ortsmith.plan.operators.required import CONTRIB, ONNX, WITHOUT, Mode

PATTERNS = "__patterns"
"""A Tokenizer's attribute, with its patterns as tables. ONNX's checks pass over names that start so."""
ABSENT, ZERO, MINUS_ONE, OTHER = "", "0", "-1", "other"
"""All that is told apart in an attribute that is not a string."""

_RESIZE = ((ONNX, "Resize"), (ONNX, "Upsample"))
_PAD = ((ONNX, "Pad"), (CONTRIB, "Pad"))
_QUANTIZE = tuple((domain, name) for domain in (ONNX, CONTRIB) for name in ("QuantizeLinear", "DequantizeLinear"))
_SOFTMAX = ((ONNX, "Softmax"), (ONNX, "LogSoftmax"))
_INTEGER_PRODUCTS = (
    *((ONNX, name) for name in ("ConvInteger", "MatMulInteger", "QLinearConv", "QLinearMatMul")),
    *((CONTRIB, name) for name in ("DynamicQuantizeLSTM", "DynamicQuantizeMatMul", "MatMulIntegerToFloat")),
    *((CONTRIB, name) for name in ("QAttention", "QGemm", "QLinearConv")),
)
_KEEP_INTEGERS = ("Cast", "Concat", "DequantizeLinear", "Gather", "Max", "Min", "Pad", "Slice", "Split")

RE2 = Mode("Tokenizer.re2", ((CONTRIB, "Tokenizer"),), ((PATTERNS, ABSENT),))
NEAREST = Mode("Resize.nearest", _RESIZE, (("mode", "nearest"), ("mode", ABSENT)))
LINEAR = Mode("Resize.linear", _RESIZE, (("mode", "linear"),))
CUBIC = Mode("Resize.cubic", _RESIZE, (("mode", "cubic"),))
ANTIALIAS = Mode("Resize.antialias", _RESIZE, (("antialias", MINUS_ONE), ("antialias", OTHER)))
CROP = Mode("Resize.tf_crop_and_resize", _RESIZE, (("coordinate_transformation_mode", "tf_crop_and_resize"),))
CONSTANT = Mode("Pad.constant", _PAD, (("mode", "constant"), ("mode", ABSENT)))
EDGE = Mode("Pad.edge", _PAD, (("mode", "edge"),))
REFLECT = Mode("Pad.reflect", _PAD, (("mode", "reflect"),))
WRAP = Mode("Pad.wrap", _PAD, (("mode", "wrap"),))
BLOCKS = Mode("QuantizeLinear.block_size", _QUANTIZE, (("block_size", OTHER),))
HALF = Mode("QuantizeLinear.float16", _QUANTIZE, (("0", "tensor(float16)"), ("1", "tensor(float16)")))
INNER_AXIS = Mode("Softmax.axis", _SOFTMAX, (("axis", ZERO), ("axis", OTHER)))
VOLUME_CONV = Mode(
    "Conv.3d", ((ONNX, "Conv"), (CONTRIB, "FusedConv")), (("#kernel_shape", "3"), ("#kernel_shape", ABSENT))
)
VOLUME_POOL = Mode("MaxPool.3d", ((ONNX, "MaxPool"), (ONNX, "AveragePool")), (("#kernel_shape", "3"),))
INDICES = Mode(
    "MaxPool.indices",
    ((ONNX, "MaxPool"),),
    (("+", OTHER), (">dilations", OTHER), ("storage_order", OTHER), ("storage_order", MINUS_ONE)),
)
INT4 = Mode("Transpose.int4", ((ONNX, "Transpose"),), (("0", "tensor(int4)"), ("0", "tensor(uint4)")))
SIGNED_INPUTS = Mode("MatMulInteger.int8_inputs", _INTEGER_PRODUCTS, (("0", "tensor(int8)"),))
# The weights are at one of these positions. At the other is their zero point, or a float.
UNSIGNED_WEIGHTS = Mode(
    "MatMulInteger.uint8_weights", _INTEGER_PRODUCTS, (("1", "tensor(uint8)"), ("3", "tensor(uint8)"))
)
UNLISTED = Mode("unlisted_types", tuple((ONNX, name) for name in _KEEP_INTEGERS))
"""The types that these keep whatever a config lists. No node needs them, but a hand-written config may."""

MODES = (
    *(NEAREST, LINEAR, CUBIC, ANTIALIAS, CROP, CONSTANT, EDGE, REFLECT, WRAP, VOLUME_CONV, VOLUME_POOL, INDICES),
    *(RE2, BLOCKS, HALF, INNER_AXIS, INT4, SIGNED_INPUTS, UNSIGNED_WEIGHTS, UNLISTED),
)


@cache
def modes_of(domain: str, name: str) -> tuple[Mode, ...]:
    return tuple(mode for mode in MODES if (domain, name) in mode.operators)


def unused_in(config: str) -> frozenset[Mode]:
    lines = (line.removeprefix(WITHOUT) for line in config.splitlines() if line.startswith(WITHOUT))
    names = {name.strip() for line in lines for name in line.split(",")}
    return frozenset(mode for mode in MODES if mode.name in names)
