"""`optimize: auto`: the search for each target's best transforms, and the record of its choices."""
