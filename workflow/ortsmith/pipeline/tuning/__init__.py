"""`optimize: auto`: the search for each target's best transforms."""
