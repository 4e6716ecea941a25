"""Takes the C++ runner's arguments and writes its files, but runs the model on the stock wheel."""

import sys
from pathlib import Path

import numpy as np
import onnxruntime

from ortsmith.verify.values import read_values, write_values

_, model, _, _, _, runs, *cases = sys.argv[1:]
session = onnxruntime.InferenceSession(model)
names = [output.name for output in session.get_outputs()]
for number, case in enumerate(cases):
    outputs = session.run(names, read_values(Path(case)))
    write_values(Path(f"{number}.outputs"), dict(zip(names, outputs, strict=True)))
record = {"load_ns": [1], "run_ns": [1] * int(runs) * len(cases), "peak_bytes": [1]}
write_values(Path("record"), {name: np.array(value) for name, value in record.items()})
