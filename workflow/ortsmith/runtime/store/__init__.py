"""Finished runtimes by key, kept on this machine and shared with others."""
