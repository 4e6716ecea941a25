"""Debian's packages, unpacked into a folder. Nothing is installed."""

import os
import subprocess

import pytest

from ortsmith.base import processes
from ortsmith.tools.sources.debian import apt_mirror
from ortsmith.tools.sources.identity import is_debian

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def require_namespaces(what, unshare):
    """Skips the calling test where a daemon cannot be confined."""
    if os.geteuid() != 0:
        pytest.skip(f"starting {what} needs root")
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("this machine does not allow private namespaces")


def unpack_packages(names, folder, release=None):
    """Returns the root that holds them and whatever they need that this machine lacks; with `release`, all of it."""
    if not is_debian():
        pytest.skip(f"{names[0]} is taken from Debian's packages")
    for name in ("lists/partial", "archives/partial", "root"):
        (folder / name).mkdir(parents=True)
    apt = ["apt-get", "-qq", "-o", f"Dir::State::Lists={folder}/lists", "-o", f"Dir::Cache={folder}"]
    apt += ["-o", f"Dir::Cache::Archives={folder}/archives", "-o", "Debug::NoLocking=1"]
    if release:
        (folder / "status").touch()
        (folder / "sources.list").write_text(f"deb [signed-by={KEYRING}] {apt_mirror()} {release} main\n")
        apt += ["-o", f"Dir::State::Status={folder}/status", "-o", f"Dir::Etc::SourceList={folder}/sources.list"]
        apt += ["-o", "Dir::Etc::SourceParts=-"]
    processes.run([*apt, "update"], "Cannot list Debian's packages")
    download = ["install", "--download-only", "--reinstall", "--no-install-recommends", *names]
    processes.run([*apt, *download], f"Cannot download {names[0]}")
    for package in folder.glob("archives/*.deb"):
        processes.run(["dpkg-deb", "--extract", package, folder / "root"], f"Cannot unpack {package.name}")
    return folder / "root"
