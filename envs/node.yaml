# Runs wasm32 libraries on a machine that has no Node of its own.
dependencies:
  - nodejs=26
