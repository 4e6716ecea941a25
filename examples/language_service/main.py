"""The language service on ONNX Runtime: `uvicorn main:app`. `LANGID_MODEL` names another model file."""

import os
import platform
from pathlib import Path

import numpy as np
import onnxruntime
from api import create_app

SHIPPED = Path(__file__).parent / f"results/linux-{platform.machine()}/models/langid.ort"

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1  # requests already run side by side
session = onnxruntime.InferenceSession(os.environ.get("LANGID_MODEL", SHIPPED), options)


def classify(texts: list[str]) -> list[dict[str, float]]:
    return session.run(["output_probability"], {"text": np.array(texts, dtype=object)})[0]


app = create_app(classify)
