"""Frozen values and paths: the plan, and the records that jobs and users read."""
