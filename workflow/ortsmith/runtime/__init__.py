"""A requirement in, a library out."""
