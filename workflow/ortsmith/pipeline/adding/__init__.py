"""Adding a model that the user names on the command line to a config."""
