"""Writing and reading `.ort` files."""
