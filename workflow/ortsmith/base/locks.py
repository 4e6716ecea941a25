"""Keeping processes apart. The system frees a lock if its holder dies."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

if sys.platform == "win32":
    import msvcrt

    def _take(file: IO[str], shared: bool) -> None:
        """Windows has no shared lock on an open file, so there a run does not wait for a killed run's jobs."""
        if not shared:
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)

else:
    import fcntl

    def _take(file: IO[str], shared: bool) -> None:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)


POLL_SECONDS = 0.02


@contextmanager
def locked(
    path: Path, wait: bool = True, shared: bool = False, on_wait: Callable[[], None] | None = None
) -> Iterator[None]:
    """Keeps others away from `path`. Without `wait`, raises TimeoutError if another has it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f"{path.name}.lock").open("a+") as file:
        while True:
            try:
                _take(file, shared)
                break
            except (BlockingIOError, PermissionError):
                if not wait:
                    raise TimeoutError(f"{path} is in use") from None
                if on_wait:
                    on_wait()
                    on_wait = None
                time.sleep(POLL_SECONDS)
        yield
