"""The steps of `optimize`, each from one ONNX model to another."""
