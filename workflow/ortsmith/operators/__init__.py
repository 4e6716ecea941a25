"""Sets of required operators: their text form, their union, and where they come from."""
