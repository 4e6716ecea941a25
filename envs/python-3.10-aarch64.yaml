# The headers that a wheel is compiled against, and the interpreter that verifies it.
platform: linux-aarch64
dependencies:
  - python=3.10
