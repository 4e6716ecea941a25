"""Fetching ONNX Runtime and its dependencies, so that all later steps run offline."""
