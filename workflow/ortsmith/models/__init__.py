"""Everything done to one model, from its origin to its `.ort` files."""
