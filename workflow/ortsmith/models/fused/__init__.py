"""Rewrites an `.ort` file for ortsmith's own kernels, which `runtime/kernels` has."""
