"""Caches for tests."""

from ortsmith.locations import Cache


def without_builds(folder):
    """A cache that has compiled nothing, and shares its downloads and environments with the user's."""
    folder.mkdir(parents=True, exist_ok=True)
    shared = Cache.of_user()
    for name, place in (("downloads", shared.downloads), ("envs", shared.envs)):
        place.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(place)
    return folder
