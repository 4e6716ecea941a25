"""Solving, locking and installing conda-forge packages."""

import asyncio
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import rattler
import yaml

from ortsmith.base import files
from ortsmith.base.errors import OrtsmithError

CHANNEL = "conda-forge"


def install(specification: Path, lock: Path, prefix: Path, indexes: Path) -> None:
    # rattler's threads can outlive the call and crash Python's shutdown. A forked process exits without one.
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
        process.submit(_install, specification, lock, prefix, indexes).result()


def _install(specification: Path, lock: Path, prefix: Path, indexes: Path) -> None:
    try:
        records = _read_lock(lock) if lock.exists() else _solve(specification, indexes)
        # Installed files are hard links to these, so keeping them would also keep any damage.
        unpacked = prefix / ".packages"
        asyncio.run(
            rattler.install(records, prefix, cache_dir=unpacked, execute_link_scripts=False, show_progress=False)
        )
        files.remove(unpacked)
    except Exception as error:  # rattler's exceptions have no common base
        raise OrtsmithError(
            f"{specification}: cannot install from {CHANNEL}: {error}\n"
            "Check the network, or run the `fetch` target on a machine that has it and share the cache."
        ) from error


def _solve(specification: Path, indexes: Path) -> list[rattler.RepoDataRecord]:
    wanted = yaml.safe_load(specification.read_bytes())
    platforms: Any = [wanted["platform"], "noarch"] if "platform" in wanted else None
    # Not this machine's versions: a lock must install on the oldest host supported.
    host = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0"))
        for name, version in (("__unix", "0"), ("__linux", "4.18"), ("__glibc", "2.28"))
    ]
    gateway = rattler.Gateway(cache_dir=indexes)
    return asyncio.run(
        rattler.solve([CHANNEL], wanted["dependencies"], gateway=gateway, platforms=platforms, virtual_packages=host)
    )


def _read_lock(lock: Path) -> list[rattler.RepoDataRecord]:
    base = rattler.Channel(CHANNEL).base_url.rstrip("/")
    records = []
    for line in lock.read_text().splitlines():
        sha256, path = line.split()
        subdir, file_name = path.split("/")
        name, version, build = file_name.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
        package = rattler.PackageRecord(
            name, version, rattler.BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256)
        )
        records.append(rattler.RepoDataRecord(package, file_name, f"{base}/{path}", base))
    return records


def write_lock(specification: Path, lock: Path, indexes: Path) -> None:
    records = sorted(_solve(specification, indexes), key=lambda record: record.file_name)
    files.write_text(lock, "".join(f"{(r.sha256 or b'').hex()}  {r.subdir}/{r.file_name}\n" for r in records))
