"""Types that need other build flags, and that no node test can pass in or out."""

import numpy as np
import onnx
from onnx import TensorProto, helper

from support.conversions import floats, model, save
from support.real import RealProject

SIGNATURE = "g (float[2,4] x) => (float[2,4] y)"


def through(element_type):
    """Quantizes, transposes and dequantizes."""
    source = model(
        SIGNATURE + "{ q = QuantizeLinear(x, s, z)\n t = Transpose <perm = [1, 0]> (q)\n"
        "d = DequantizeLinear(t, s, z)\n y = Reshape(d, shape) }",
        opset=21,
        ir=10,
        s=np.float32(0.5),
        shape=[2, 4],
    )
    source.graph.initializer.append(helper.make_tensor("z", element_type, [], [0]))
    return source


def sparse_weights():
    source = model(SIGNATURE + "{ y = Add(x, w) }")
    values, indices = onnx.numpy_helper.from_array(floats(2), "w"), onnx.numpy_helper.from_array(np.array([1, 6]))
    source.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2, 4]))
    return source


def test_float8_int4_bfloat16_and_sparse_weights_verify(real_cache, tmp_path):
    sources = {
        "float8": through(TensorProto.FLOAT8E4M3FN),
        "int4": through(TensorProto.INT4),
        "cast8": model(SIGNATURE + "{ c = Cast <to = 19> (x)\n y = Cast <to = 1> (c) }", opset=21, ir=10),
        "bfloat16": model(SIGNATURE + "{ c = Cast <to = 16> (x)\n y = Cast <to = 1> (c) }"),
        "sparse": sparse_weights(),
    }
    exact = {"rtol": 0, "atol": 1e-6}
    models = {
        name: {"path": str(save(source, tmp_path / f"{name}.onnx")), "tolerance": exact}
        for name, source in sources.items()
    }
    project = RealProject.create(tmp_path, real_cache, models=models, convert={"level": "disable"})
    project.run("verify")
    manifest = project.manifest()
    assert manifest.features.float8
    assert manifest.features.sparse
    assert manifest.verification.status == "passed"
