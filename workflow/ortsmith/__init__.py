"""Turns ONNX models into the smallest ONNX Runtime that runs them."""
