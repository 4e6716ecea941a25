"""The steps of `optimize`, each from one ONNX model to another. Importing them imports onnx, which is slow."""
