# The compiler for wasm32. Its scripts predate the newest Python and Node.
dependencies:
  - emscripten=4.0.9
  - python=3.12
  - nodejs=22
