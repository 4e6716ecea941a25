"""The stages that need only a wheel, on newer releases of ONNX Runtime."""

import numpy as np
import pytest

from ortsmith.plan.operators.parse import read_operators
from ortsmith.plan.operators.required import OWN
from support.conversions import floats, model, save
from support.real import RealProject

# With an operator that only this step leaves.
STEPS = {"dynamic_int8": "ConvInteger", "static_int8": "QLinearConv", "weights_int4": "MatMulNBits", "fp16": "Cast"}
SOURCE = model(
    "g (float[N,16,6,6] x) => (float[N,64] y) { c = Conv(x, k)\n r = Relu(c)\n f = Flatten(r)\n y = MatMul(f, w) }",
    k=floats(32, 16, 3, 3),
    w=floats(512, 64),
)


@pytest.mark.parametrize("style", ["Fixed", "Runtime"])
@pytest.mark.parametrize("version", ["1.24.1", "1.32.0"])
def test_models_are_transformed_converted_and_merged(real_cache, tmp_path, version, style):
    np.savez(tmp_path / "x.npz", x=floats(16, 16, 6, 6))
    lossy = {"path": str(save(SOURCE, tmp_path / "m.onnx")), "samples": "x.npz", "tolerance": {"min_cosine": 0.9}}
    project = RealProject.create(tmp_path, real_cache, onnxruntime=version, convert={"style": style})
    project.configure(models=project.settings["models"] | {step: lossy | {"optimize": step} for step in STEPS})
    project.run("operators")
    required = read_operators(tmp_path / "results/required_operators.config")
    assert {operator.name for operator in required} >= {"TfIdfVectorizer", "If", *STEPS.values()}
    own = {operator.name for operator in required if operator.domain == OWN}
    assert own >= {"Conv", "LookUp", "Map", "MatMul", "WinogradConv"} if style == "Fixed" else not own
    assert (tmp_path / "results/optimized/magika.onnx").exists()
