"""Takes the C++ runner's arguments and writes its files, but runs the model on the stock wheel."""

import os
import sys
from pathlib import Path

import numpy as np
import onnxruntime

from ortsmith.models.cases.values import read_values, write_values

_, model, _, _, _, runs, *cases = sys.argv[1:]
session = onnxruntime.InferenceSession(model)
names = [output.name for output in session.get_outputs()]
for number, case in enumerate(cases):
    outputs = session.run(names, read_values(Path(case)))
    write_values(Path(f"{number}.outputs"), dict(zip(names, outputs, strict=True)))
figures = ("library_ns", "load_ns", "input_ns", "first_run_ns", "output_ns", "peak_bytes", "resident_bytes")
record = {name: [1] for name in figures} | {"run_ns": [int(os.environ.get("RUN_NS", 1))] * int(runs) * len(cases)}
write_values(Path("record"), {name: np.array(value) for name, value in record.items()})
