"""Run by the Python that has the minimal wheel. Each part passes objects between the bindings and the library."""

import sys
import threading
from importlib.metadata import version
from pathlib import Path

import numpy as np
import onnxruntime as ort
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

shipped, checkout = map(Path, sys.argv[1:])
assert version("onnxruntime").startswith(f"{ort.__version__}+")
assert ort.get_available_providers() == ["CPUExecutionProvider"]

langid = ort.InferenceSession(shipped / "models/langid.ort")
assert list(langid.run(None, {"text": np.array(["Where is the book?"])})[0]) == ["en"]
assert [output.type for output in langid.get_outputs()] == ["tensor(string)", "seq(map(string,tensor(float)))"]
assert langid.get_modelmeta().producer_name == "skl2onnx"

vad = ort.InferenceSession((shipped / "models/vad.ort").read_bytes())
silence = {"input": np.zeros((1, 576), np.float32), "state": np.zeros((2, 1, 128), np.float32), "sr": np.array(16000)}
assert vad.run(None, silence)[0].item() < 0.1

options = ort.SessionOptions()
options.intra_op_num_threads = 2
magika = ort.InferenceSession(shipped / "models/magika.ort", options)
content = np.arange(2048, dtype=np.int32).reshape(1, -1) % 256
(scores,) = magika.run(None, {"bytes": content})
assert abs(scores.sum() - 1) < 1e-4

value = ort.OrtValue.ortvalue_from_numpy(content)
assert np.array_equal(magika.run_with_ort_values(None, {"bytes": value})[0].numpy(), scores)

binding = magika.io_binding()
binding.bind_ortvalue_input("bytes", value)
binding.bind_output(magika.get_outputs()[0].name)
magika.run_with_iobinding(binding)
assert np.array_equal(binding.copy_outputs_to_cpu()[0], scores)

answers, answered = [], threading.Event()
magika.run_async(None, {"bytes": content}, lambda outputs, *_: (answers.extend(outputs), answered.set()), None)
assert answered.wait(30)
assert np.array_equal(answers[0], scores)

for attempt, kind, words in (
    (lambda: magika.run(None, {"bytes": content.astype(np.float32)}), InvalidArgument, "Unexpected input data type"),
    (lambda: ort.InferenceSession(checkout / "models/langid.onnx"), Exception, "ONNX format model is not supported"),
):
    try:
        attempt()
        raise SystemExit(f"no error about: {words}")
    except kind as error:
        assert words in str(error), error
print("done")
