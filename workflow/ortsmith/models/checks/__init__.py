"""What a model or an operator config asks for, and whether a runtime can give it."""
