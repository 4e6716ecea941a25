"""Errors, files, processes, downloads, keys and the cache. It knows nothing of ONNX."""
