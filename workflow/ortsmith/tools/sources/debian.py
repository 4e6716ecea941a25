"""The Debian origin: source archives from the machine's own apt mirror, without root."""

import platform
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from ortsmith.base import archives, processes
from ortsmith.base.cache import Cache
from ortsmith.base.downloads import Download
from ortsmith.base.errors import OrtsmithError
from ortsmith.tools.sources import tree
from ortsmith.tools.sources.identity import is_debian
from ortsmith.tools.sources.pins import DebianArchive, DebianPins

APT_HELPER = "/usr/lib/apt/apt-helper"
REMEDY = "Set `source.origin: upstream` to use the upstream release instead."


def fetch(archive: DebianArchive, cache: Cache) -> Path:
    return fetch_from_pool(archive.pool_path, archive.sha256, cache, REMEDY)


def fetch_from_pool(pool_path: str, sha256: str, cache: Cache, remedy: str) -> Path:
    return Download(pool_path, sha256).fetch(cache, partial(_apt_transport, remedy))


def apt_mirror() -> str:
    """The address that this machine's own Debian release comes from."""
    if is_debian():
        listing = processes.run(
            ["apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(COMPONENT) $(REPO_URI)"],
            "Cannot read apt's sources",
        )
        releases = (platform.freedesktop_os_release().get("VERSION_CODENAME"), "stable", "testing", "unstable", "sid")
        entries = [line.split(" ", 2) for line in listing.splitlines()]
        mirrors = [uri for release, component, uri in entries if release in releases and component == "main"]
        if mirrors:
            # Vendors' repositories also call themselves `stable main`.
            return max(mirrors, key=lambda uri: uri.endswith(("/debian/", "/debian.list/")))
    raise OrtsmithError(f"This machine's apt has no Debian mirror. {REMEDY}")


def _apt_transport(remedy: str, pool_path: str, destination: Path) -> None:
    # apt's own downloader knows the machine's proxies, logins and mirror lists.
    command: processes.Command = [APT_HELPER, "-o", "Acquire::Retries=3", "download-file", apt_mirror() + pool_path]
    try:
        processes.run([*command, destination], f"Cannot download {pool_path} from the Debian mirror")
    except OrtsmithError as error:
        raise OrtsmithError(f"{error}\nCheck the network and run again. {remedy}") from error


def unpack_archives(root: Path, dependencies: Path, cache: Cache, with_root: bool) -> dict[str, str]:
    """Returns each archive's digest by file name."""

    def unpack(archive: DebianArchive) -> None:
        if archive.name == "onnxruntime":
            archives.unpack(fetch(archive, cache), root, archive.file, strip=1, keep=tree.is_kept)
        else:
            archives.unpack(fetch(archive, cache), dependencies / archive.name, archive.file, strip=1, keep=_is_code)

    wanted = [archive for archive in DebianPins.load().archives if with_root or archive.name != "onnxruntime"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(unpack, wanted))
    return {archive.file: f"sha256:{archive.sha256}" for archive in wanted}


def _is_code(relative: str) -> bool:
    return not relative.startswith("onnx/backend/test/data/")


def complete_dependencies(root: Path, dependencies: Path, extras: Path, patch: Path) -> None:
    """Applies ONNX Runtime's patches, which CMake skips for unpacked folders, and adds what Debian lacks."""
    for archive in DebianPins.load().archives:
        _apply_patch(archive, root, dependencies, patch)
    # Debian's Eigen 3.4.0 lacks the NaN-propagating min and max that the Min and Max kernels call.
    for name in ("Eigen", "unsupported"):
        shutil.copytree(extras / "include/eigen3" / name, dependencies / "eigen" / name)
    _declare_headers(dependencies / "eigen", "Eigen3::Eigen")
    shutil.copytree(extras / "include/boost/mp11", dependencies / "mp11/boost/mp11")
    shutil.copy(extras / "include/boost/mp11.hpp", dependencies / "mp11/boost")
    _declare_headers(dependencies / "mp11", "Boost::mp11")
    (dependencies / "utf8_range").mkdir()  # declared by CMake, used by nothing


def unpack_group(group: str, root: Path, dependencies: Path, patch: Path, cache: Cache) -> dict[str, str]:
    """Returns each archive's digest by file name."""
    wanted = DebianPins.load().of_group(group)
    for archive in wanted:
        archives.unpack(fetch(archive, cache), dependencies / archive.name, archive.file, strip=archive.top_folders)
        _apply_patch(archive, root, dependencies, patch)
    return {archive.file: f"sha256:{archive.sha256}" for archive in wanted}


def _apply_patch(archive: DebianArchive, root: Path, dependencies: Path, patch: Path) -> None:
    if archive.patch:
        command: processes.Command = [patch, "--batch", "--binary", "--ignore-whitespace", "-p1", "-i"]
        failure = f"Cannot apply {archive.patch} to {archive.file}"
        processes.run([*command, root / "cmake/patches" / archive.patch], failure, cwd=dependencies / archive.name)


def _declare_headers(folder: Path, target: str) -> None:
    (folder / "CMakeLists.txt").write_text(
        f"add_library({folder.name} INTERFACE)\n"
        f"add_library({target} ALIAS {folder.name})\n"
        f'target_include_directories({folder.name} INTERFACE "${{CMAKE_CURRENT_SOURCE_DIR}}")\n',
        encoding="utf-8",
    )


def cmake_defines(dependencies: Path) -> dict[str, str]:
    folders = sorted(filter(Path.is_dir, dependencies.iterdir()))
    return {"FETCHCONTENT_FULLY_DISCONNECTED": "ON"} | {
        f"FETCHCONTENT_SOURCE_DIR_{folder.name.upper()}": str(folder) for folder in folders
    }
