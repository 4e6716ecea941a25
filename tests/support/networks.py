"""Small networks with real weights to transform, and samples for them."""

import numpy as np
from onnx import helper

from support.conversions import converted, model

TOLERANCE = {"min_cosine": 0.99, "min_top1_agreement": 0}  # random weights have no clear best class


def weights(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32) / np.float32(np.sqrt(shape[-1]))


def dense(width=64, **options):
    text = f"""g (float[n, {width}] x) => (float[n, {width}] y) {{
        [first] a = MatMul(x, w1)  b = Relu(a)  [second] y = Gemm<transB = 1>(b, w2, bias) }}"""
    values = {"w1": weights(width, width), "w2": weights(width, width, seed=1), "bias": weights(width)}
    return model(text, **options, **values)


def convolutional(channels=24, side=8, **options):
    """By default its channels fill blocks of 8, but not of 16."""
    text = f"""g (float[n, {channels}, {side}, {side}] x) => (float[n, {channels}, {side}, {side}] y) {{
        [first] a = Conv<pads = [1, 1, 1, 1]>(x, w1)  b = Relu(a)  [second] y = Conv(b, w2) }}"""
    return model(text, **options, w1=weights(channels, channels, 3, 3), w2=weights(channels, channels, 1, 1, seed=1))


def with_an_outlier(width=64, gain=1e9):
    """`fragile` reads one huge activation, beside which 8 bits leave nothing of those that matter."""
    text = f"""g (float[n, {width}] x) => (float[n, {width}] y) {{
        [before] a = MatMul(x, w1)  b = Relu(a)  c = Mul(b, spike)
        [fragile] d = MatMul(c, w2)  e = Relu(d)  [after] y = MatMul(e, w3) }}"""
    spike, blind = np.ones(width, np.float32), weights(width, width, seed=1)
    spike[0], blind[0] = gain, 0
    return model(text, w1=weights(width, width), spike=spike, w2=blind, w3=weights(width, width, seed=2))


def in_constant_nodes(proto):
    nodes = [helper.make_node("Constant", [], [each.name], value=each) for each in proto.graph.initializer]
    for node in nodes:
        proto.graph.node.insert(0, node)
    proto.graph.ClearField("initializer")
    return proto


def save_samples(folder, proto, count=8, rows=2):
    shape = [each.dim_value or rows for each in proto.graph.input[0].type.tensor_type.shape.dim]
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        np.savez(folder / f"{number}.npz", x=np.random.default_rng(100 + number).standard_normal(shape, np.float32))
    return folder


def lossy(folder, proto, optimize, **options):
    """Converts with samples and a tolerance."""
    samples = save_samples(folder / "samples", proto)
    return converted(folder, proto, samples=samples, tolerance=TOLERANCE, optimize=optimize, **options)
