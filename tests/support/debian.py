"""Debian's packages, unpacked into a folder. Nothing is installed."""

import pytest

from ortsmith import processes
from ortsmith.sources.identity import is_debian


def unpack_packages(names, folder):
    """Returns the root that holds them and whatever they need that this machine lacks."""
    if not is_debian():
        pytest.skip(f"{names[0]} is taken from Debian's packages")
    for name in ("lists/partial", "archives/partial", "root"):
        (folder / name).mkdir(parents=True)
    apt = ["apt-get", "-qq", "-o", f"Dir::State::Lists={folder}/lists", "-o", f"Dir::Cache={folder}"]
    apt += ["-o", f"Dir::Cache::Archives={folder}/archives", "-o", "Debug::NoLocking=1"]
    processes.run([*apt, "update"], "Cannot list Debian's packages")
    download = ["install", "--download-only", "--reinstall", "--no-install-recommends", *names]
    processes.run([*apt, *download], f"Cannot download {names[0]}")
    for package in folder.glob("archives/*.deb"):
        processes.run(["dpkg-deb", "--extract", package, folder / "root"], f"Cannot unpack {package.name}")
    return folder / "root"
