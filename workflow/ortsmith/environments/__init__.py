"""The pinned tools that the workflow installs into the cache."""
