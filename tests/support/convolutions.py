"""A small network of the operators that XNNPACK has kernels for, in float and in QDQ form."""

import os

import numpy as np
import onnx
from onnx import numpy_helper

NETWORK = """
<ir_version: 8, opset_import: ["" : 13]>
network (float[1, 4, 16, 16] x) => (float[1, 8] y) {
    c = Conv <pads = [1, 1, 1, 1]> (x, w, b)
    r = Relu (c)
    p = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (r)
    a = AveragePool <kernel_shape = [8, 8]> (p)
    f = Flatten (a)
    y = Gemm (f, g, h)
}
"""


class Samples:
    def __init__(self, generator):
        self.left = iter([{"x": generator.standard_normal((1, 4, 16, 16), np.float32)} for _ in range(8)])

    def get_next(self):
        return next(self.left, None)


def write_networks(folder):
    """Returns them as the `models` of a config."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from onnxruntime.quantization import QuantType, quantize_static

    generator, model = np.random.default_rng(0), onnx.parser.parse_model(NETWORK)
    for name, shape in {"w": (8, 4, 3, 3), "b": (8,), "g": (8, 8), "h": (8,)}.items():
        model.graph.initializer.append(numpy_helper.from_array(generator.standard_normal(shape, np.float32), name))
    paths = {name: str(folder / f"{name}.onnx") for name in ("plain", "qdq")}
    onnx.save(model, paths["plain"])
    types = {"activation_type": QuantType.QUInt8, "weight_type": QuantType.QUInt8}
    quantize_static(paths["plain"], paths["qdq"], Samples(generator), **types)
    return paths
