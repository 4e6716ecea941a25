"""Matrix products of the forms that ONNX Runtime's XNNPACK kernels get wrong unless they are fixed."""

import numpy as np
import onnx
from onnx import numpy_helper

# Each graph, with the shapes of its sample and of its weights.
PRODUCTS = {
    "batch": (
        "(float[n, 8] x) => (float[n, 3] y) { h = Gemm(x, w, b)  y = Gemm <transB = 1> (h, v, c) }",
        {"x": (6, 8), "w": (8, 4), "b": (4,), "v": (3, 4), "c": (3,)},
    ),
    "vector": ("(float[8] x) => (float[4] y) { y = MatMul(x, w) }", {"x": (8,), "w": (8, 4)}),
    "other_forms": (
        """(float[4, 4] x) => (float[4, 4] a, float[4, 4] b, float[4, 4] c, float[4, 4] d, float[4, 4] e) {
            a = Gemm <transA = 1> (x, w, row)
            b = Gemm(x, w)
            c = Gemm(x, w, scalar)
            d = Gemm(x, w, column)
            e = Gemm(x, w, matrix)
        }""",
        {"x": (4, 4), "w": (4, 4), "row": (4,), "scalar": (), "column": (4, 1), "matrix": (4, 4)},
    ),
}


def write_products(folder):
    """Returns them as the `models` of a config."""
    generator, models = np.random.default_rng(0), {}
    for name, (graph, shapes) in PRODUCTS.items():
        values = {key: generator.standard_normal(shape, np.float32) for key, shape in shapes.items()}
        path, samples = folder / f"{name}.onnx", folder / f"{name}.npz"
        np.savez(samples, x=values.pop("x"))
        model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 13]> {name} {graph}')
        model.graph.initializer.extend(numpy_helper.from_array(value, key) for key, value in values.items())
        onnx.save(model, path)
        models[name] = {"path": str(path), "samples": str(samples)}
    return models
