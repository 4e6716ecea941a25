"""The Android archive: ONNX Runtime's Java API around the libraries of every Android target."""
