"""Training graphs, and the way back to an inference model."""
