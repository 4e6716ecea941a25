"""One model, from its origin to its `.ort` files."""
