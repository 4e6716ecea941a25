"""Keeping `results/` true to the plan, without touching what the user put there."""
