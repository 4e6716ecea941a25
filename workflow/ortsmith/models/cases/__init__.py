"""Inputs to run a model on, the outputs to expect, and comparing with those."""
