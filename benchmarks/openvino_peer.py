"""Times one model on OpenVINO: `python -m benchmarks.openvino_peer PACKAGE MODEL INPUTS PRECISION THREADS OUTPUTS`.

It first prints `ready`, or why it cannot run the model. Then it answers each line of input, a number of runs, with
their times in nanoseconds.
"""

import sys
from pathlib import Path

from ortsmith.models.cases.values import read_values, write_values


def main(package: str, path: str, case: str, precision: str, threads: str, outputs: str) -> None:
    sys.path.insert(0, package)
    import openvino

    core, inputs = openvino.Core(), read_values(Path(case))
    if precision == "bf16" and "BF16" not in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        print("the processor has no bfloat16")
        return
    settings = {"INFERENCE_PRECISION_HINT": precision, "INFERENCE_NUM_THREADS": int(threads), "NUM_STREAMS": 1}
    # By default it leaves out the second thread of a core, which ONNX Runtime uses.
    settings |= {"PERFORMANCE_HINT": "LATENCY", "ENABLE_HYPER_THREADING": True, "ENABLE_CPU_PINNING": False}
    try:
        model = core.read_model(path)
        model.reshape({name: openvino.PartialShape(list(value.shape)) for name, value in inputs.items()})
        request = core.compile_model(model, "CPU", settings).create_infer_request()
        first = request.infer(inputs)[0]
    except RuntimeError as error:
        print(" ".join(str(error).split())[-200:])
        return
    write_values(Path(outputs), {"first": first})
    print("ready", flush=True)
    for line in sys.stdin:
        times = []
        for _ in range(int(line)):
            request.infer(share_outputs=True)
            times.append(round(request.latency * 1e6))  # its own clock, which leaves Python out
        print(*times, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
