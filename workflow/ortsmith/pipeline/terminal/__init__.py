"""What a person sees of a run: a line for each stage, a progress bar, and the closing table or the failure."""
