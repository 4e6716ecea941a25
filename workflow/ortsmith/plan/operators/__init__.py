"""Sets of required operators: their text form, their union, and what they ask of a build."""
