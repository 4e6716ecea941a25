"""ortsmith against ONNX Runtime's documented minimal build. `python -m benchmarks --help`."""
