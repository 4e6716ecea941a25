"""Every change to ONNX Runtime's text."""
