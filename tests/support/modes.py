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


def resize(attributes, roi=""):
    box = {"roi": np.float32([0, 0, -0.2, 0.1, 1, 1, 0.9, 1.3])} if roi else {}
    return on_an_image(f"y = Resize<{attributes}>(x, {roi}, , sizes)", sizes=np.int64([1, 2, 4, 9]), **box)


def pad(mode, opset=21):
    body = f'g (float[1,2,6,6] x) => (float[a,b,c,d] y) {{ y = Pad<mode="{mode}">(x, pads) }}'
    return model(body, opset=opset, ir=10, pads=np.int64([0, 0, 1, 2, 0, 1, 2, 3])), IMAGE


def product(inputs, weights):
    body = f"g ({inputs}[4,12] x) => (int32[4,4] y) {{ y = MatMulInteger(x, w) }}"
    return model(body, w=(BYTES.T % 50).astype(weights)), {"x": BYTES.astype(inputs)}


def _dequantized(attributes, scale):
    body = f"""g (int8[4,12] x) => (float[4,12] y) {{
        wide = DequantizeLinear<{attributes}>(x, scale)
        y = Cast<to=1>(wide)
    }}"""
    return model(body, opset=21, ir=10, scale=scale), {"x": BYTES.astype("int8")}


def _on_a_volume(body, **weights):
    text = f"g (float[1,2,4,3,3] x) => (float[a,b,c,d,e] y) {{ {body} }}"
    return model(text, **weights), {"x": floats(1, 2, 4, 3, 3)}


def _int4():
    body = """narrow = QuantizeLinear<output_dtype=22>(x, scale)
        turned = Transpose<perm=[0,1,3,2]>(narrow)
        y = DequantizeLinear(turned, scale)"""
    return on_an_image(body, scale=np.float32(0.5))


MODELS = {
    "Resize.nearest": resize('mode="nearest"'),
    "Resize.linear": resize('mode="linear"'),
    "Resize.cubic": resize('mode="cubic"'),
    "Resize.antialias": resize('mode="linear", antialias=1'),
    "Resize.tf_crop_and_resize": resize('mode="linear", coordinate_transformation_mode="tf_crop_and_resize"', "roi"),
    **{f"Pad.{mode}": pad(mode) for mode in ("constant", "edge", "reflect", "wrap")},
    "Tokenizer.re2": (tokenizer({"tokenexp": "ab|c"}), {"x": np.array(["abc", "cab"], object)}),
    "QuantizeLinear.block_size": _dequantized("axis=1, block_size=4", floats(4, 3)),
    "QuantizeLinear.float16": _dequantized("axis=1", np.float16(0.5)),
    "Softmax.axis": on_an_image("y = Softmax<axis=1>(x)"),
    "Conv.3d": _on_a_volume("y = Conv<kernel_shape=[2,2,2]>(x, w)", w=floats(3, 2, 2, 2, 2)),
    "MaxPool.3d": _on_a_volume("y = MaxPool<kernel_shape=[2,2,2]>(x)"),
    "MaxPool.indices": on_an_image("y = MaxPool<kernel_shape=[2,2], dilations=[1,2]>(x)"),
    "Transpose.int4": _int4(),
    "MatMulInteger.int8_inputs": product("int8", "int8"),
    "MatMulInteger.uint8_weights": product("uint8", "uint8"),
}
"""By the name of a mode that it needs, with its inputs."""
PLAIN = {
    "runs": (tokenizer({"tokenexp": r"\w+"}), {"x": np.array(["a bc", "d"], object)}),
    "dequantize": _dequantized("axis=1", np.float32(0.5)),
    "quantize": on_an_image("q = QuantizeLinear(x, scale)\ny = DequantizeLinear(q, scale)", scale=np.float32(0.5)),
    "softmax": on_an_image("y = Softmax(x)"),
    "transpose": on_an_image("y = Transpose<perm=[0,1,3,2]>(x)"),
    "blocks": _on_a_volume("y = Transpose<perm=[0,2,1,3,4]>(x)"),
    "conv": on_an_image("y = Conv<kernel_shape=[2,2]>(x, w)", w=floats(3, 2, 2, 2)),
    "pool": on_an_image("y = MaxPool<kernel_shape=[2,2], dilations=[1,1]>(x)"),
    "global pool": _on_a_volume("y = GlobalMaxPool(x)"),
    "product": product("uint8", "int8"),
}
"""The same operators, in no mode that can be left out."""


def written(source, path):
    """Converts it to `path` with no optimizer, and returns what the file needs."""
    file = read_onnx_file(save(source, path.with_suffix(".onnx")), path.name, path.parent)
    return write_ort(file, ConvertSettings(level="disable"), "x86", path)
