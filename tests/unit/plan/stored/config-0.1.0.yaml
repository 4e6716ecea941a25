# Only `models` is required. Paths are relative to the working directory.

onnxruntime: "1.21.0"  # one version for the converter and the runtime

models:
  # A model on disk. With no other setting, `langid: models/langid.onnx` is enough.
  langid:
    path: models/langid.onnx
    samples: models/langid.npz  # inputs to verify with; generated if left out

  # Models from their makers' wheels, pinned by the digest of the .onnx file.
  magika:
    pypi: magika==1.0.3
    path: magika/models/standard_v3_3/model.onnx
    sha256: "fe2d2eb49c5f88a9e0a6c048e15d6ffdf86235519c2afc535044de433169ec8c"
  vad:
    pypi: silero-vad==6.3
    path: silero_vad/data/silero_vad.onnx
    sha256: "f6f4407b41e05e277e7f5cfd9b9ae957b1dfe763c6076a934734c0b448e09b31"
    shapes: {input: [1, 576], state: [2, 1, 128]}  # for the generated inputs

targets: [host]  # also linux-x86_64, linux-aarch64

build:
  exceptions: true  # false is smaller, but errors abort the process
