"""Checking that a shipped runtime gives the outputs of the original models."""
