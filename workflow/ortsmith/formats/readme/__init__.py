"""The README of a shipped folder: its verdict, its models, and code that runs them."""
