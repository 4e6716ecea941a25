# Apart from emscripten, whose package asks for a version that lacks the options it passes.
dependencies:
  - binaryen=121
