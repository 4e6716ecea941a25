# The compiler and linker for every Linux target.
dependencies:
  - clang=19.1.7
  - clangxx=19.1.7
  - lld=19.1.7
  - llvm-tools=19.1.7
