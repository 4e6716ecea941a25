"""Preparing the evidence that an `.ort` file is right, and that a runtime is right for it."""
