"""Running shipped files, and judging them."""
