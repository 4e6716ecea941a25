"""The forms that a runtime is shipped in: one module or package each."""
