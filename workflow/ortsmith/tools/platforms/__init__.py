"""How to build for each system: one module each."""
