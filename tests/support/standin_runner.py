"""Takes the C++ runner's arguments and writes its files, but runs the model on the stock wheel."""

import os
import sys
from pathlib import Path

import numpy as np
import onnxruntime

from ortsmith.models.cases.values import read_values, write_values

WORDS = {"--carry": 3, "--config": 3, "--option": 3, "--profile": 1, "--no-outputs": 1}

_, model, _, _, _, runs, *cases = sys.argv[1:]
settings = []
while cases and cases[0] in WORDS:
    settings.append([cases.pop(0) for _ in range(WORDS[cases[0]])])
carried, state = [setting[1:] for setting in settings if setting[0] == "--carry"], {}
session = onnxruntime.InferenceSession(model)
names = [output.name for output in session.get_outputs()]
for number, case in enumerate(cases):
    first = read_values(Path(cases[0])) if carried else {}
    outputs = dict(zip(names, session.run(names, first | read_values(Path(case)) | state), strict=True))
    write_values(Path(f"{number}.outputs"), outputs)
    state |= {name: outputs[output] for output, name in carried if outputs[output].size or name not in state}
figures = ("library_ns", "load_ns", "input_ns", "first_run_ns", "output_ns", "peak_bytes", "resident_bytes")
record = {name: [1] for name in figures} | {"run_ns": [int(os.environ.get("RUN_NS", 1))] * int(runs) * len(cases)}
write_values(Path("record"), {name: np.array(value) for name, value in record.items()})
