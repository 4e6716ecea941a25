# What ONNX Runtime's CMake files need, whichever compiler is used.
dependencies:
  - cmake=3.31
  - ninja=1.13
  - patch=2.8
