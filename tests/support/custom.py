"""A model with the example's custom operator."""

from ortsmith.base.package import PROJECT
from support.conversions import floats, model

SOURCE = PROJECT / "examples/custom-operator/soft_clip.cc"


def clipping_model(operator="SoftClip", attributes="<limit = 2.0>"):
    text = f"g (float[N,4] x) => (float[N,3] y) {{ h = MatMul(x, w)\n y = com.example.{operator} {attributes} (h) }}"
    return model(text, imports=', "com.example": 1', w=floats(4, 3))
