"""The `ortsmith` command: one module for each subcommand."""
