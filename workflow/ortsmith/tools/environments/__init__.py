"""The pinned programs and packages that are installed into the cache."""
