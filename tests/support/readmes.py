"""A model whose names and types are hard on generated programs. It is saved by the stock wheel, for stock runtimes."""

import numpy as np
import onnxruntime

from ortsmith.formats.readme.interface import read_interface
from ortsmith.formats.readme.programs import Usage
from support.conversions import model

AWKWARD = 'x"\\u000a */ ${y} é??/\n```\n'
GRAPH = """g (float[batch, 2] x, int64 rate, string[?] text, bool[1] flag)
    => (float[batch, 2] a, int64 b, string[?] c, bool[1] d) {
    a = Identity(x)  b = Identity(rate)  c = Identity(text)  d = Identity(flag)
}"""


def awkward_usage(folder):
    proto = model(GRAPH)
    proto.graph.input[0].name = proto.graph.node[0].input[0] = AWKWARD
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.optimized_model_filepath = str(folder / "é.ort")
    onnxruntime.InferenceSession(proto.SerializeToString(), options)
    case = {
        AWKWARD: np.full((3, 2), 7, np.float32),
        "rate": np.array(16000),
        "text": np.array(["private"], object),
        "flag": np.array([True]),
    }
    return Usage("é", "é.ort", read_interface(folder / "é.ort", case), {"session.disable_prepacking": "1"})
