"""The forms that a runtime is shipped in besides the shared library: a static archive and Python wheels."""
