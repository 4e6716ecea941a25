"""Runs the stock wheel on inputs that may be wrong for the model, and so may crash it or never end."""

import errno
import logging
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ortsmith.base.isolation import Stopped, isolated
from ortsmith.models.cases.values import Value
from ortsmith.models.graph.sessions import open_session

Values = dict[str, Value]

SECONDS = 10
FEW_ELEMENTS = 16
BYTES_PER_SECOND = 2_000_000
SPARE_MEMORY = 2**32
HEAVY_BYTES = 2**26
"""Of one case's outputs. A model with more gets fewer cases."""

log = logging.getLogger(__name__)


class Wheel:
    def __init__(self, path: Path, is_random: bool = False, size: int = 0, profile: Path | None = None) -> None:
        """`size` counts the model's external data too. Raises the wheel's error if the model does not load."""
        entries = {"session.load_model_format": "ORT"} if path.suffix == ".ort" else {}
        self.session = open_session(path, entries=entries, profile=profile)
        self._size = size or path.stat().st_size
        self._is_random = is_random

    def run(self, inputs: Values) -> Values:
        return dict(
            zip((each.name for each in self.session.get_outputs()), self.session.run(None, inputs), strict=True)
        )

    def attempt(self, cases: Sequence[Values], seconds: float = SECONDS) -> list[Values | None]:
        """None for each case that fails. Each starts with the same noise, if the model has a seed."""
        seconds += self._size / BYTES_PER_SECOND
        if len(cases) > 1 and not self._is_random:
            together = self.within(lambda: [*map(self.or_none, cases)], 2 * seconds)
            if together is not None:
                return together
        return [self.within(partial(self.run, inputs), seconds) for inputs in cases]

    def within[T](self, work: Callable[[], T], seconds: float) -> T | None:
        """In a copy of this process, with limits on its time and memory. None if it fails."""
        try:
            return isolated(work, seconds, SPARE_MEMORY + 4 * self._size)
        except (Stopped, RuntimeError) as error:
            if os.strerror(errno.ENOSPC) in str(error):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from error
            log.debug("A trial run failed: %s", error)
            return None

    def or_none(self, inputs: Values) -> Values | None:
        with suppress(Exception):  # the wheel's exceptions have no closer common base
            return self.run(inputs)
        return None


def arrays_in(value: Any) -> list[np.ndarray[Any, Any]]:
    if isinstance(value, list):
        return [array for item in value for array in arrays_in(item)]
    return [np.array([value[key] for key in sorted(value)]) if isinstance(value, dict) else np.asarray(value)]


def bytes_in(values: Values) -> int:
    return sum(array.nbytes for array in arrays_in(list(values.values())))


def is_finite(values: Values) -> bool:
    return all(array.dtype.kind != "f" or np.isfinite(array).all() for array in arrays_in(list(values.values())))


def nudged(values: Values, by: float, faint: float = 0) -> Values:
    """With each float a little larger or smaller. Ones may be a mask, and a few whole numbers sizes, so those stay.

    A tensor with nothing above `faint` moves as much as ones would.
    """
    factors = 1 + by * np.random.default_rng(0).uniform(-1, 1, 4099)

    def nudge(value: Value) -> Value:
        if not isinstance(value, np.ndarray) or value.dtype.kind != "f":
            return value
        with np.errstate(all="ignore"):
            its = np.resize(factors.astype(value.dtype), value.shape)
            is_faint = value.size > FEW_ELEMENTS and np.abs(value).max() < faint
            moved = value + (its - 1) if is_faint else value * its
            return np.where(value == (np.rint(value) if value.size <= FEW_ELEMENTS else 1), value, moved)

    return {name: nudge(value) for name, value in values.items()}
