"""The user's libraries of custom operators."""
