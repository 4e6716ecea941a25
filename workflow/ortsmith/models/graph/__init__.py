"""Reading a model, and opening it on the stock wheel."""
