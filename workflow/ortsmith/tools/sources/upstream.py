"""The upstream origin: the release archive, and the archives that its `cmake/deps.txt` names."""

import platform
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ortsmith.base import archives, files, host
from ortsmith.base.addresses import redacted
from ortsmith.base.cache import Cache
from ortsmith.base.downloads import DigestMismatch, Download, DownloadError
from ortsmith.base.errors import OrtsmithError, did_you_mean
from ortsmith.config.build import SourceSettings
from ortsmith.plan.plan import Plan
from ortsmith.tools.sources import tree
from ortsmith.tools.sources.identity import RELEASE, locked_name, release_digest

ADDRESS = "https://github.com/microsoft/onnxruntime/archive/refs/tags/v{version}.tar.gz"
# What a CPU build reads.
NEEDED = (
    *("abseil_cpp", "date", "eigen", "flatbuffers", "json", "microsoft_gsl", "mp11", "onnx", "protobuf"),
    *("pytorch_cpuinfo", "re2", "safeint", "utf8_range"),
)
# What CMake downloads only if one of these is set in `build.cmake_defines`.
BY_OPTION = {"onnxruntime_USE_KLEIDIAI": "kleidiai", "onnxruntime_USE_QMX_KLEIDIAI_COEXIST": "kleidiai-qmx"}
PROTOC = {"x86_64": "protoc_linux_x64", "aarch64": "protoc_linux_aarch64"}
OTHER_PROTOC = {"macos": "protoc_mac_universal", "windows": "protoc_win64"}


_EIGEN = "archive/{0}/eigen-{0}.zip".format("1d8b82b0740839c0de7f1242a3585e3390ff5f33")


@dataclass(frozen=True)
class Dependency:
    name: str
    url: str
    sha1: str

    @property
    def mirror_path(self) -> str:
        return self.url.removeprefix("https://")


MOVED = {
    # GitLab repacked the archive that 1.21.0 to 1.22.0 pin. Later releases take the same commit from here.
    f"https://gitlab.com/libeigen/eigen/-/{_EIGEN}": Dependency(
        "eigen", f"https://github.com/eigen-mirror/eigen/{_EIGEN}", "05b19b49e6fbb91246be711d801160528c135e34"
    ),
}
"""What takes the place of each address whose pin upstream has lost."""


def read_dependencies(root: Path) -> dict[str, Dependency]:
    dependencies = {}
    for number, line in enumerate((root / tree.DEPS).read_text(encoding="utf-8-sig").splitlines(), start=1):
        if line.strip() and not line.startswith("#"):
            fields = line.strip().split(";")
            if len(fields) != 3 or not fields[2].isalnum():
                raise OrtsmithError(f"{tree.DEPS}:{number}: expected `name;address;SHA-1`, but found `{line}`.")
            dependencies[fields[0]] = Dependency(fields[0], fields[1], fields[2].lower())
    return dependencies


def _location(url: str, source: SourceSettings) -> str:
    if not url.startswith("https://"):
        return url
    path = url.removeprefix("https://")
    if source.path and (own := source.path / "mirror" / path).is_file():
        return str(own)
    return f"{source.mirror.rstrip('/')}/{path}" if source.mirror else url


def _fetch(download: Download, cache: Cache, setting: str) -> Path:
    try:
        return download.fetch(cache)
    except DigestMismatch as error:
        raise OrtsmithError(
            f"{error}\nHosts sometimes repack an archive. If you trust this one, set {setting} to {error.found}."
        ) from error
    except DownloadError as error:
        raise OrtsmithError(f"{error}\n`source.mirror` can name a folder or server that holds it.") from error


def unpack_release(plan: Plan, root: Path) -> dict[str, str]:
    """Returns the archive's digest by name."""
    config = plan.config
    download = Download(_location(ADDRESS.format(version=config.onnxruntime), config.source), release_digest(plan))
    pin = f"its entry in {plan.lock_file.path}" if locked_name(plan) else "`source.sha256`"
    archive, name = _fetch(download, plan.cache, pin), redacted(download.location)
    archives.unpack(archive, root, name, strip=1, keep=tree.is_kept)
    tree.check_version(root, config.onnxruntime, name)
    return {RELEASE: f"sha256:{archive.name}"}


def add_dependencies(source: SourceSettings, root: Path, protoc: Path, cache: Cache) -> dict[str, str]:
    """Puts the archives where CMake looks before the network, and returns their digests by name."""
    published = read_dependencies(root)
    listed = {name: _corrected(each, source, cache) for name, each in published.items()}
    for name, sha1 in source.dependency_hashes.items():
        if name not in listed:
            raise OrtsmithError(f"source.dependency_hashes: {tree.DEPS} has no `{name}`.{did_you_mean(name, listed)}")
        listed[name] = Dependency(name, listed[name].url, sha1)
    compiler = OTHER_PROTOC.get(host.system()) or PROTOC.get(platform.machine())
    if compiler not in listed:
        raise OrtsmithError(f"{tree.DEPS} names no protoc for {platform.machine()}.")
    if listed != published:
        # CMake checks the digests again, and has no setting that overrides them.
        lines = [f"{entry.name};{entry.url};{entry.sha1}\n" for entry in listed.values()]
        (root / tree.DEPS).write_text("".join(lines), encoding="utf-8")
    needed = (*NEEDED, "microsoft_wil") if host.system() == "windows" else NEEDED
    record = mirror_dependencies(needed, source, root, cache)
    archives.unpack(_fetch_dependency(listed[compiler], source, cache), protoc, compiler)
    host.program(protoc / "bin/protoc").chmod(0o755)
    return record | {compiler: f"sha1:{listed[compiler].sha1}"}


def _corrected(dependency: Dependency, source: SourceSettings, cache: Cache) -> Dependency:
    """Whoever has accepted the repacked archive, or keeps the first one in a mirror, goes on using that."""
    if dependency.url not in MOVED or dependency.name in source.dependency_hashes:
        return dependency
    if _location(dependency.url, source) != dependency.url:
        with suppress(OrtsmithError):
            _fetch_dependency(dependency, source, cache)
            return dependency
    return MOVED[dependency.url]


def switched_on(defines: Mapping[str, str]) -> list[str]:
    """The dependencies that the user's CMake options ask for."""
    false = ("", "0", "OFF", "NO", "N", "FALSE", "IGNORE", "NOTFOUND")
    return [name for option, name in BY_OPTION.items() if defines.get(option, "").upper() not in false]


def mirror_dependencies(names: Iterable[str], source: SourceSettings, root: Path, cache: Cache) -> dict[str, str]:
    """A release that no longer lists one of them does not need it."""
    listed = read_dependencies(root)
    wanted = [listed[name] for name in names if name in listed]

    def add(dependency: Dependency) -> None:
        archive = _fetch_dependency(dependency, source, cache)
        if dependency.url.startswith("https://"):
            if not archives.stays_inside(dependency.mirror_path):
                raise OrtsmithError(f"{tree.DEPS}: the address of {dependency.name} may not hold `..`.")
            files.copy(archive, root / "mirror" / dependency.mirror_path)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, wanted))
    return {dependency.name: f"sha1:{dependency.sha1}" for dependency in wanted}


def _fetch_dependency(dependency: Dependency, source: SourceSettings, cache: Cache) -> Path:
    download = Download(_location(dependency.url, source), dependency.sha1, "sha1")
    return _fetch(download, cache, f"`source.dependency_hashes.{dependency.name}`")
