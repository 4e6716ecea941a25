"""Runs one model on an installed wheel, in the wheel's own Python: the counterpart of the C++ runner.

Its arguments are its settings in JSON, the model, and each case's inputs.
It writes `<n>.outputs` for each case to the working directory.
"""

import json
import sys
from pathlib import Path


def main() -> None:
    settings, path, cases = json.loads(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]
    sys.path[:0] = settings["packages"]
    import onnxruntime

    from ortsmith.models.cases.values import read_values, write_values

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    for name, value in settings["config"].items():
        options.add_session_config_entry(name, value)
    for library in settings["custom"]:
        options.register_custom_ops_library(library)
    model = path.read_bytes() if settings["loading"] == "memory" else path
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    for number, case in enumerate(cases):
        outputs = session.run(None, read_values(Path(case)))
        write_values(Path(f"{number}.outputs"), dict(zip(names, outputs, strict=True)))


if __name__ == "__main__":
    sys.tracebacklimit = 0
    main()
