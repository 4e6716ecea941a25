"""Finding and fetching models. Planning uses it, so it never imports onnx."""
