"""Checking that a shipped runtime gives the right outputs."""
