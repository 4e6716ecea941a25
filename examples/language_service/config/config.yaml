# models/make_langid.py trains the classifier and writes both files.
models:
  langid:
    path: ../../models/langid.onnx
    samples: ../../models/langid.npz

build:
  formats: [wheel]
