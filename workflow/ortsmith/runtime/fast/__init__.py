"""The fast engine: ONNX Runtime's CMake gives the flags and sources, and we compile only what the link reaches."""
