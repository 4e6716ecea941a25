"""One small model for each mode of a kernel."""

import numpy as np
from onnx import TensorProto, helper

from ortsmith.config.models import ConvertSettings
from ortsmith.models.graph.onnx_file import read_onnx_file
from ortsmith.models.ort.conversion import write_ort
from support.conversions import floats, model, save

IMAGE = {"x": floats(1, 2, 6, 6)}
BYTES = np.arange(-24, 24).reshape(4, 12)


def tokenizer(*nodes):
    """Each dictionary holds the attributes of one node, which gives one output."""
    defaults = {"mark": 0, "mincharnum": 1, "pad_value": "#"}
    made = [
        helper.make_node("Tokenizer", ["x"], [f"y{number}"], domain="com.microsoft", **defaults | attributes)
        for number, attributes in enumerate(nodes)
    ]
    outputs = [helper.make_tensor_value_info(node.output[0], TensorProto.STRING, ["n", None]) for node in made]
    graph = helper.make_graph(made, "g", [helper.make_tensor_value_info("x", TensorProto.STRING, ["n"])], outputs)
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def on_an_image(body, **weights):
    return model(f"g (float[1,2,6,6] x) => (float[a,b,c,d] y) {{ {body} }}", opset=21, ir=10, **weights), IMAGE


def pad(mode, opset=21):
    body = f'g (float[1,2,6,6] x) => (float[a,b,c,d] y) {{ y = Pad<mode="{mode}">(x, pads) }}'
    return model(body, opset=opset, ir=10, pads=np.int64([0, 0, 1, 2, 0, 1, 2, 3])), IMAGE


def _dequantized(attributes, scale):
    body = f"""g (int8[4,12] x) => (float[4,12] y) {{
        wide = DequantizeLinear<{attributes}>(x, scale)
        y = Cast<to=1>(wide)
    }}"""
    return model(body, opset=21, ir=10, scale=scale), {"x": BYTES.astype("int8")}


def _int4():
    body = """narrow = QuantizeLinear<output_dtype=22>(x, scale)
        turned = Transpose<perm=[0,1,3,2]>(narrow)
        y = DequantizeLinear(turned, scale)"""
    return on_an_image(body, scale=np.float32(0.5))


MODELS = {
    **{f"Pad.{mode}": pad(mode) for mode in ("constant", "edge", "reflect", "wrap")},
    "Tokenizer.re2": (tokenizer({"tokenexp": "ab|c"}), {"x": np.array(["abc", "cab"], object)}),
    "Softmax.axis": on_an_image("y = Softmax<axis=1>(x)"),
    "Transpose.int4": _int4(),
}
"""By the name of a mode that it needs, with its inputs."""
PLAIN = {
    "runs": (tokenizer({"tokenexp": r"\w+"}), {"x": np.array(["a bc", "d"], object)}),
    "dequantize": _dequantized("axis=1", np.float32(0.5)),
    "softmax": on_an_image("y = Softmax(x)"),
    "transpose": on_an_image("y = Transpose<perm=[0,1,3,2]>(x)"),
}
"""The same operators, in no mode that can be left out."""


def written(source, path):
    """Converts it to `path` with no optimizer, and returns what the file needs."""
    file = read_onnx_file(save(source, path.with_suffix(".onnx")), path.name, path.parent)
    return write_ort(file, ConvertSettings(level="disable"), "x86", path)
