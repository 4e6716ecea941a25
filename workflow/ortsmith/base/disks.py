"""Telling a full disk from the failure that it causes."""

import errno
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# Other programs and native libraries pass on only the text.
FULL = re.compile(r"No space left on device|Disk quota exceeded|not enough space on the disk", re.IGNORECASE)
SPARE_BYTES = 16 * 10**6
"""More than a tool frees by removing a file that it could not finish."""


@contextmanager
def room_checked(folder: Path) -> Iterator[None]:
    """For tools that hide a failed write: on a full disk, CMake leaves files out and exits with 0."""

    def check() -> None:
        if shutil.disk_usage(folder.parent).free < SPARE_BYTES:
            raise OSError(errno.ENOSPC, "No space left on device", str(folder))

    try:
        yield
    except Exception:
        check()
        raise
    check()


def full_disk(error: BaseException, results: Path, cache: Path) -> str | None:
    """What to say instead, if that is the cause. Few errors name a file, so it shows each place that is written."""
    if not (found := next(filter(None, (FULL.search(str(each)) for each in _causes(error))), None)):
        return None
    places = {"ORTSMITH_CACHE": cache}
    with suppress(OSError):  # Python looks for a folder that it can write to
        places["TMPDIR"] = Path(tempfile.gettempdir())
    free = [f"{_free(results)} in {results}", *(f"{_free(path)} in {path} ({name})" for name, path in places.items())]
    return f"{found[0]}. Free now: {', '.join(free)}. Make room, and run again."


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _free(path: Path) -> str:
    existing = next(each for each in (path, *path.absolute().parents) if each.exists())
    return f"{shutil.disk_usage(existing).free // 10**6:,} MB"
