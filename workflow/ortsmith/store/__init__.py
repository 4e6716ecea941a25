"""Finished runtimes by key, kept on this machine and shared with others."""

from ortsmith.store.runtimes import RuntimeStore

__all__ = ["RuntimeStore"]
