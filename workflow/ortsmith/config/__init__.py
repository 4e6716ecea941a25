"""The settings users write, and their strict loader."""
