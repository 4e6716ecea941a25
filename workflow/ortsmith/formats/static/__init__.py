"""The static library."""
