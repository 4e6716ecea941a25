"""From ONNX Runtime's sources to a library."""
