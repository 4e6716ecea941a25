"""The execution providers besides the CPU's: one module each."""
