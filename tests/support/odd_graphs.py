"""Seeded graphs of odd shapes, strides and paddings, for each of ortsmith's kernels."""

import random

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from support.odd_forests import forest

CHANNELS = (1, 2, 3, 4, 5, 7, 8, 12, 15, 16, 17, 24, 31, 33, 40, 48, 65)
WIDE = (16, 17, 23, 32, 41, 64, 100, 113)


class Builder:
    """Many small graphs side by side in one model."""

    def __init__(self, seed):
        self.chance, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.nodes, self.weights, self.inputs, self.outputs, self.count = [], [], {}, {}, 0

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def pick(self, *choices):
        return self.chance.choice(choices)

    def between(self, low, high, count=None):
        return self.chance.randint(low, high) if count is None else [self.between(low, high) for _ in range(count)]

    def input(self, *shape):
        self.inputs[name := self.name()] = self.numbers.standard_normal(shape, np.float32)
        return name

    def constant(self, value, dtype=np.float32):
        self.weights.append(numpy_helper.from_array(np.asarray(value, dtype), self.name()))
        return self.weights[-1].name

    def integers(self, *values):
        return self.constant(values, np.int64)

    def weight(self, *shape, scale=1, shift=0):
        return self.constant(self.numbers.standard_normal(shape) * scale + shift)

    def __call__(self, operator, *inputs, results=1, **attributes):
        outputs = [self.name() for _ in range(results)]
        self.nodes.append(helper.make_node(operator, inputs, outputs, **attributes))
        return outputs[0] if results == 1 else outputs

    def model(self):
        """Only ranks and the second axis are declared, so the rewrite cannot rely on sizes."""
        inputs = [
            helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(x.dtype), [n if i == 1 else None for i, n in enumerate(x.shape)]
            )
            for name, x in self.inputs.items()
        ]
        outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in self.outputs]
        graph = helper.make_graph(self.nodes, "odd", inputs, outputs, self.weights)
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid("ai.onnx.ml", 3)]
        return helper.make_model(graph, ir_version=8, opset_imports=opsets)


def tail(g, x, along):
    """Up to four element-wise steps. `along` is the shape of a constant with one value for each channel."""

    def hard_swish(x):
        return g("Div", g("Mul", x, g("Clip", g("Add", x, g.constant(3)), g.constant(0), g.constant(6))), g.constant(6))

    def gelu(x):
        error = g("Erf", g("Div", x, g.constant(2**0.5)))
        return g("Mul", g("Mul", x, g("Add", error, g.constant(1))), g.constant(0.5))

    steps = [
        hard_swish,
        gelu,
        *(lambda x, name=name: g(name, x) for name in ("Relu", "Sigmoid", "Tanh", "Neg", "HardSigmoid", "HardSwish")),
        *(
            lambda x, name=name: g(name, x, g.constant(g.pick(-1.5, 0.3)))
            for name in ("Add", "Sub", "Mul", "Div", "Min")
        ),
        *(lambda x, name=name: g(name, x, g.weight(*along)) for name in ("Add", "Sub", "Mul", "Max", "PRelu")),
        *(lambda x, name=name: g(name, g.input(*along), x) for name in ("Add", "Sub", "Mul", "Min")),
        lambda x: g("Sub", g.weight(*along), x),
        lambda x: g("Div", x, g.weight(*along, scale=0.1, shift=2)),
        lambda x: g("LeakyRelu", x, alpha=0.1),
        lambda x: g("Mul", x, g("Sigmoid", x)),
        lambda x: g("Sqrt", g("Add", g("Abs", x), g.constant(0.5))),
        lambda x: g("Reciprocal", g("Add", g("Pow", x, g.constant(2)), g.constant(1))),
        lambda x: g("Exp", g("Clip", x, g.constant(-2), g.constant(1))),
        lambda x: g("Div", x, g("Add", g("Abs", x), g.constant(1))),
    ]
    for _ in range(g.between(0, 4)):
        x = g.pick(*steps)(x)
    return x


def window(g, axes, kernel, strides, dilates=True):
    """Attributes, and the size of an image that they fit."""
    dilations = [g.pick(1, 1, 1, 2, 3) if dilates else 1 for _ in range(axes)]
    reach = [(size - 1) * dilation + 1 for size, dilation in zip(kernel, dilations, strict=True)]
    attributes = {"kernel_shape": kernel, "strides": strides}
    if max(dilations) == 1 and g.between(0, 4) == 0:
        attributes["auto_pad"] = g.pick("SAME_UPPER", "SAME_LOWER", "VALID")
    else:
        attributes |= {"pads": [g.between(0, size - (not dilates)) for size in kernel * 2]}
        attributes |= {"dilations": dilations} if dilates else {}
    return attributes, [size + g.between(0, g.pick(2, 12, 21)) for size in reach]


def _convolved(g, channels, filters, kernel, strides, groups=1):
    attributes, size = window(g, len(kernel), kernel, strides)
    weights = g.weight(filters, channels // groups, *kernel, scale=(channels / groups * np.prod(kernel)) ** -0.5)
    bias = [g.weight(filters)] * g.between(0, 1)
    x = g("Conv", g.input(g.between(1, 2), channels, *size), weights, *bias, group=groups, **attributes)
    return tail(g, x, (g.pick(1, 1, 1), filters, *[1] * len(kernel)))


def convolution(g):
    axes, groups = g.between(1, 2), g.pick(1, 1, 1, 2, 3)
    channels, filters = (groups * g.pick(*CHANNELS[3 * (groups > 1) :]) for _ in range(2))
    return _convolved(g, channels, filters, g.between(1, g.pick(1, 4, 7), axes), g.between(1, 3, axes), groups)


def winograd(g):
    kernel = g.pick([3, 3], [3, 3], [5, 5], [3, 5], [1, 3], [5, 1], [7, 1], [3], [5], [7])
    return _convolved(g, g.pick(*WIDE), g.pick(*WIDE), kernel, [1] * len(kernel))


def many_weights(g):
    """Several blocks of terms, and tiles that the threads share."""
    size = g.pick(3, 4)
    return _convolved(g, g.pick(150, 203), g.pick(120, 170), [size, size], [1, 1])


def depthwise(g):
    axes, channels = g.between(1, 2), g.pick(*CHANNELS[3:])
    kernel, strides = [g.pick(1, 2, 3, 3, 5, 5, 7) for _ in range(axes)], [g.pick(1, 1, 2, 2, 3) for _ in range(axes)]
    return _convolved(g, channels, channels, kernel, strides, channels)


def transposed(g):
    axes, channels, filters = g.between(1, 2), g.pick(*CHANNELS), g.pick(*CHANNELS[:11])
    strides = g.between(1, 3, axes)
    kernel = [stride * g.between(1, 3) for stride in strides]
    attributes = {"strides": strides, "pads": [g.between(0, size - 1) for size in kernel * 2]}
    attributes["output_padding"] = [
        g.between(0, min(s - 1, p)) for s, p in zip(strides, attributes["pads"][axes:], strict=True)
    ]
    x, weights = (
        g.input(g.between(1, 2), channels, *g.between(4, 9, axes)),
        g.weight(channels, filters, *kernel, scale=0.2),
    )
    return tail(g, g("ConvTranspose", x, weights, g.weight(filters), **attributes), (filters, *[1] * axes))


def _image(g, channels, *size, batch=2):
    return g("Conv", g.input(batch, 3, *size), g.weight(channels, 3, *[1] * len(size)))


def pool(g):
    axes, channels = g.between(1, 2), g.pick(*CHANNELS[3:], 130)
    attributes, size = window(g, axes, g.between(2, 4, axes), g.between(1, 2, axes), dilates=False)
    if attributes["strides"][0] > 1 and "pads" in attributes and g.between(0, 1):
        size[0] = attributes["kernel_shape"][0] - 1
    x, along = _image(g, channels, *size), (channels, *[1] * axes)
    if "pads" in attributes:
        attributes["ceil_mode"] = g.between(0, 1)
    match g.between(0, 5):
        case 0:
            return tail(g, g(g.pick("GlobalMaxPool", "GlobalAveragePool"), x), along)
        case 1:
            return g(g.pick("ReduceMax", "ReduceMean"), x, g.integers(*range(-axes, 0)), keepdims=g.between(0, 1))
        case 2 | 3:
            return tail(g, g("MaxPool", x, **attributes), along)
    return tail(g, g("AveragePool", x, count_include_pad=g.between(0, 1), **attributes), along)


def resize(g):
    channels = g.pick(*CHANNELS)
    attributes = {
        "mode": g.pick("nearest", "linear"),
        "coordinate_transformation_mode": g.pick("asymmetric", "half_pixel", "pytorch_half_pixel", "align_corners"),
        "nearest_mode": g.pick("floor", "ceil", "round_prefer_floor", "round_prefer_ceil"),
    }
    x = _image(g, channels, *g.between(2, 9, 2))
    if g.between(0, 1):
        target = [g.constant([1, 1, *(g.pick(0.5, 0.7, 1, 1.1, 1.5, 2, 3) for _ in range(2))])]
    else:
        target = ["", g("Concat", g("Shape", x, end=2), g.integers(*g.between(1, 14, 2)), axis=0)]
    return tail(g, g("Resize", x, "", *target, **attributes), (channels, 1, 1))


def halved(g):
    """Weights that are stored in float16."""
    channels, filters = g.pick(*WIDE), g.pick(*WIDE)
    weights = g.constant(g.numbers.standard_normal((filters, channels, 3, 3)) / 20, np.float16)
    x = g("Conv", g.input(1, channels, *g.between(3, 9, 2)), g("Cast", weights, to=TensorProto.FLOAT))
    return tail(g, x, (filters, 1, 1))


def blocks(g):
    """Residuals, gates, and the operators that only move elements, on images that are stored channels last."""
    channels, size = g.pick(4, 6, 18, 32), g.between(3, 9, 2)
    x = _image(g, channels, *size)
    for _ in range(3):
        weights = g.weight(channels, channels, 1, 1, scale=channels**-0.5)
        match g.between(0, 7):
            case 0:
                x = g("Relu", g("Add", g("Conv", x, weights), x))
            case 1:
                x = g("Mul", g("HardSigmoid", g("Conv", g("GlobalAveragePool", x), weights)), x)
            case 2:
                x = g("Concat", *g("Split", x, axis=1, num_outputs=2, results=2)[::-1], axis=-3)
            case 3:
                x = g("Pad", x, g.integers(0, 0, 1, 0, 0, 0, 0, 2), mode=g.pick("constant", "reflect", "edge"))
                x = g("Slice", x, g.integers(0, 1), g.integers(-1, -1), g.integers(2, -1))
            case 4:
                x = g("Add", g("Reshape", g("Flatten", g("Tanh", x)), g("Shape", x)), x)
            case 5:
                last = g("LayerNormalization", g("Transpose", x, perm=[0, 2, 3, 1]), g.weight(channels))
                x = g("Transpose", g("MatMul", last, g.weight(channels, channels, scale=0.3)), perm=[0, 3, 1, 2])
            case 6:
                statistics = [g.weight(channels) for _ in range(3)]
                x = g("BatchNormalization", g("Abs", x), *statistics, g.weight(channels, scale=0.1, shift=1))
            case 7:  # the sum is larger than the convolution's result
                x = g("Add", g("Conv", g.input(1, channels, 1, size[1]), weights), x)
    return x


def product(g):
    depth, columns = g.pick(*CHANNELS, 530, 1100), g.pick(*CHANNELS, 100, 200)
    rows = g.pick(1, 2, 3, 4, 5, 6, 7, 11, 13, 29, 200)
    if g.between(0, 1):
        x = g.input(*g.pick((), (rows,), (2, rows)), depth)
        return tail(g, g("MatMul", x, g.weight(depth, columns, scale=depth**-0.5)), (columns,))
    is_transposed = g.between(0, 1)
    weights = g.weight(*((columns, depth) if is_transposed else (depth, columns)), scale=depth**-0.5)
    shift = g.pick(g.weight, g.input)(*g.pick((columns,), (1, columns), (rows, 1), (rows, columns), ()))
    x = g(
        "Gemm",
        g.input(rows, depth),
        weights,
        shift,
        transB=is_transposed,
        alpha=g.pick(1.0, 0.5),
        beta=g.pick(1.0, -2.0),
    )
    return tail(g, x, (columns,))


def normalization(g):
    columns = g.pick(*CHANNELS[3:], 200, 384)
    x = g("Add", g.input(2, g.between(1, 9), columns), g.constant(g.pick(0, 5)))
    return tail(g, g("LayerNormalization", x, *(g.weight(columns) for _ in range(g.between(1, 2)))), (columns,))


def attention(g):
    batch, heads, rows, keys = g.between(1, 2), g.between(1, 3), g.pick(1, 5, 13, 110), g.pick(1, 7, 33, 70, 600)
    depth, columns, shared = g.pick(1, 3, 16, 20), g.pick(1, 5, 16, 40), g.pick(1, heads)

    def by_head(heads, *sizes, is_key=False):
        if g.between(0, 1):
            return g(
                "Transpose", g.input(batch, sizes[0], heads, sizes[1]), perm=[0, 2, 3, 1] if is_key else [0, 2, 1, 3]
            )
        return g.input(batch, heads, *(sizes[::-1] if is_key else sizes))

    scores = g("MatMul", by_head(heads, rows, depth), by_head(shared, keys, depth, is_key=True))
    scores = g("Div", scores, g.constant(depth**0.5)) if g.between(0, 2) else scores
    if mask := g.pick(None, (batch, 1, 1, keys), (rows, keys), (heads, rows, 1)):
        scores = g("Add", scores, g.pick(g.input(*mask), g.constant((g.numbers.random(mask) < 0.3) * -3e38)))
    shares = g("Softmax", scores, axis=-1)
    if g.between(0, 3) == 0:
        g.outputs[g.pick(shares, g("Reshape", shares, g.integers(0, -1, keys)))] = "the softmax of attention"
    x = g("MatMul", shares, by_head(shared, keys, columns))
    return g("Transpose", x, perm=[0, 2, 1, 3]) if g.between(0, 1) else x


def embedding(g):
    rows, columns, first = g.between(2, 9), g.pick(*CHANNELS[3:]), g.between(-2, 2)
    g.inputs[indices := g.name()] = g.numbers.integers(-3, 12, (2, 1, g.between(1, 40)), np.int32)
    hits = g("Equal", g("Reshape", indices, g.integers(2, -1, 1)), g.constant(np.arange(rows) + first, np.int32))
    x = tail(g, g("MatMul", g("Cast", hits, to=TensorProto.FLOAT), g.weight(rows, columns)), (columns,))
    return g("ReduceSum", x, g.integers(1), keepdims=g.between(0, 1)) if g.between(0, 1) else x


def broadcast(g):
    shape = [g.pick(1, 2, 3, 5, 8, 37, 37) for _ in range(g.between(0, 4))]

    def operand():
        return g.input(*(g.pick(size, size, 1) for size in shape[g.between(0, len(shape)) :]))

    x = g(g.pick("Add", "Sub", "Mul", "Max", "Min"), operand(), operand())
    return tail(g, g(g.pick("Add", "Sub", "Mul"), operand(), g("Mul", x, operand())), ())


def transpose(g):
    shape = [g.pick(1, 2, 3, 4, 5, 9) for _ in range(g.between(1, 4))] + [g.pick(1, 3, 6, 70)]
    g.chance.shuffle(shape)
    return g("Transpose", g.input(*shape), perm=g.chance.sample(range(len(shape)), len(shape)))


KINDS = {
    convolution: 6,
    winograd: 4,
    many_weights: 1,
    depthwise: 6,
    transposed: 3,
    pool: 6,
    resize: 4,
    halved: 1,
    blocks: 4,
    product: 6,
    normalization: 2,
    attention: 4,
    broadcast: 6,
    transpose: 4,
    embedding: 2,
    forest: 1,
}


def odd_graphs(seed):
    g = Builder(seed)
    for kind, count in KINDS.items():
        for _ in range(count):
            g.outputs[kind(g)] = kind.__name__
    return g
