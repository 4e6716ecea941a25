"""Caches for tests."""

import os
from contextlib import suppress

from ortsmith.base.cache import Cache


def without_builds(folder):
    """A cache that has compiled nothing, and shares its downloads and environments with the user's."""
    folder.mkdir(parents=True, exist_ok=True)
    shared = Cache.of_user()
    for name, place in (("downloads", shared.downloads), ("envs", shared.envs)):
        place.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):  # the other test process was first
            (folder / name).symlink_to(place)
    return folder


def flip_a_bit(path):
    """Keeps the size and the time of modification."""
    status, content = path.stat(), bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
