"""The verdicts with which a run may succeed."""

from typing import Literal

LowestVerdict = Literal["unverified", "inconclusive", "proxy", "passed"]
VARIABLE = "ORTSMITH_LOWEST_VERDICT"
"""Gives `lowest_verdict` its default. A profile's own `config` would be lost to any `--config` of the command line."""
