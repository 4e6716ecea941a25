"""The error users are meant to read."""

import difflib
from collections.abc import Iterable


class OrtsmithError(Exception):
    """Says where, what, and what to do. Shown without a traceback."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence naming the nearest choice, with a leading space, or nothing if none is near."""
    by_lowercase = {choice.lower(): choice for choice in sorted(choices)}
    nearest = difflib.get_close_matches(word.lower(), by_lowercase, n=1, cutoff=0.5)
    return f" Did you mean `{by_lowercase[nearest[0]]}`?" if nearest else ""


def changed_during_run(where: str) -> OrtsmithError:
    """What was made from an input that was saved since planning would be filed under the key of its earlier bytes."""
    return OrtsmithError(f"{where}: its files changed during the run. Run again.")
