"""Small models that between them reach each family of MLAS kernels."""

import numpy as np
import onnx

HEADER = '<ir_version: 9, opset_import: ["" : 19]> g '
GRAPHS = {
    "float": """(float[1,8,12,12] x) => (float[1,64] y) {
        c = Conv<pads=[1,1,1,1]>(x, float_8x8x3x3)  p = MaxPool<kernel_shape=[3,3], strides=[3,3]>(c)
        f = Flatten(p)  m = MatMul(f, float_128x64)  t = Tanh(m)  s = Sigmoid(t)  e = Erf(s)  y = Softmax(e) }""",
    "double": "(double[5,48] x) => (double[5,32] y) { m = MatMul(x, double_48x32)  y = Softmax(m) }",
    "half": """(float16[1,8,12,12] x) => (float16[1,16] y) {
        c = Conv<pads=[1,1,1,1]>(x, half_8x8x3x3)  p = AveragePool<kernel_shape=[3,3], strides=[3,3]>(c)
        f = Flatten(p)  m = MatMul(f, half_128x16)  y = Softmax(m) }""",
    "int8": """(float[1,8,12,12] x) => (float[1,16] y, float[1,16] z)
        <float s = {0.05}, float ws = {0.002}, uint8 u = {128}, int8 i = {0}> {
        q = QuantizeLinear(x, s, u)  c = QLinearConv<pads=[1,1,1,1]>(q, s, u, int8_8x8x3x3, ws, i, s, u)
        d = QLinearConv<group=8, strides=[3,3]>(c, s, u, int8_8x1x3x3, ws, i, s, u)  f = Flatten(d)
        m = QLinearMatMul(f, s, u, int8_128x16, ws, i, s, u)  y = DequantizeLinear(m, s, u)
        n = MatMulInteger(f, uint8_128x16, u)  z = Cast<to=1>(n) }""",
}
DTYPES = {"float": np.float32, "double": np.float64, "half": np.float16, "int8": np.int8, "uint8": np.uint8}


def write_models(folder):
    """Returns the config's entries. An input named `<type>_<shape>` becomes a random weight."""
    random = np.random.default_rng(0)
    for name, text in GRAPHS.items():
        model = onnx.parser.parse_model(HEADER + text)
        for weight in sorted({each for node in model.graph.node for each in node.input if "_" in each}):
            kind, shape = weight.split("_")
            size = tuple(map(int, shape.split("x")))
            # Seven bits: AVX2 without VNNI saturates on sums of larger products.
            values = random.integers(-64 * (kind == "int8"), 64, size) if "int" in kind else random.normal(0, 0.1, size)
            model.graph.initializer.append(onnx.numpy_helper.from_array(values.astype(DTYPES[kind]), weight))
        onnx.save(model, folder / f"{name}.onnx")
    return {name: str(folder / f"{name}.onnx") for name in GRAPHS}
