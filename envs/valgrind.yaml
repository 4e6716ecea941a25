# Hides AVX-512 from the converter, so that it lays out convolutions as a minimal build needs them.
dependencies:
  - valgrind
