"""The fetched source, ready for CMake."""

import json
import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ortsmith.base import files, host, seals
from ortsmith.base.errors import changed_during_run
from ortsmith.base.host import own_tool
from ortsmith.plan.plan import Plan
from ortsmith.tools.environments.conda import ensure_environment
from ortsmith.tools.providers.provider import Dependencies
from ortsmith.tools.providers.registry import PROVIDERS
from ortsmith.tools.sources import debian, tree, upstream
from ortsmith.tools.sources.identity import RELEASE, is_locked_release, lock_release
from ortsmith.tools.sources.patches import apply_patches

# Keep CMake from preferring what the machine has installed.
OWN_DEPENDENCIES = {
    "FETCHCONTENT_TRY_FIND_PACKAGE_MODE": "NEVER",
    "protobuf_WITH_ZLIB": "OFF",
    # Any value stops the search for an installed SafeInt.hpp, and a false one selects the fetched copy.
    "safeint_SOURCE_DIR": "OFF",
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sources:
    root: Path
    """ONNX Runtime's tree, without its tests. Never written to."""
    cmake_defines: dict[str, str]
    """All that CMake needs to configure offline."""
    protoc: Path
    record: dict[str, str]
    """The origin and each archive's digest. Holds no path or host."""


@dataclass(frozen=True)
class _Folder:
    path: Path

    @property
    def root(self) -> Path:
        return self.path / "onnxruntime"

    @property
    def dependencies(self) -> Path:
        return self.path / "dependencies"

    @property
    def protoc(self) -> Path:
        return self.path / "protoc"

    @property
    def record(self) -> Path:
        return self.path / "record.json"


def _pointer(plan: Plan, group: str = "") -> Path:
    return plan.cache.downloads / "sources" / f"for-{plan.source.key}{group}"


def is_fetched(plan: Plan) -> bool:
    return _pointer(plan).exists()


def _record(folder: Path) -> dict[str, str]:
    return dict(json.loads(_Folder(folder).record.read_bytes()))


def ensure_sources(plan: Plan) -> Sources:
    def fits(tree: Path) -> bool:
        return is_locked_release(plan, lambda: _record(tree))

    folder = _Folder(seals.ensure_tree(_pointer(plan), lambda empty: _fill(plan, _Folder(empty)), fits))
    lock_release(plan, record := _record(folder.path))
    if _has_debian_dependencies(plan):
        protoc = ensure_environment("debian-extras", plan.cache) / "bin/protoc"
        defines = debian.cmake_defines(folder.dependencies)
    else:
        protoc = host.program(folder.protoc / "bin/protoc")
        # Without a patch program, CMake skips ONNX Runtime's patches and says nothing.
        defines = {"Patch_EXECUTABLE": str(_patch(plan))}
        if asked := upstream.switched_on(plan.config.build.cmake_defines):
            record |= upstream.mirror_dependencies(asked, plan.config.source, folder.root, plan.cache)
    defines |= OWN_DEPENDENCIES | {"ONNX_CUSTOM_PROTOC_EXECUTABLE": str(protoc)}
    for name in plan.config.build.accelerators:
        if not (group := PROVIDERS[name].dependencies):
            continue
        if _has_debian_dependencies(plan):
            place = seals.ensure_tree(_pointer(plan, f"-{name}"), partial(_fill_group, plan, folder.root, name, group))
            record |= _record(place)
            defines |= debian.cmake_defines(place) | group.debian_defines
        else:
            record |= upstream.mirror_dependencies(group.upstream, plan.config.source, folder.root, plan.cache)
    return Sources(folder.root, defines, protoc, record)


def _fill_group(plan: Plan, root: Path, name: str, group: Dependencies, place: Path) -> None:
    log.info("Fetching the dependencies of %s", name)
    record = debian.unpack_group(name, root, place, _patch(plan), plan.cache)
    for missing in group.not_in_debian:
        files.write_text(place / missing / "CMakeLists.txt", f"add_library({missing} INTERFACE)\n")
    files.write_text(_Folder(place).record, json.dumps(record, indent=2))


def _has_debian_dependencies(plan: Plan) -> bool:
    return plan.source.origin == "debian" or plan.source.debian_dependencies


def _patch(plan: Plan) -> Path:
    return (
        ensure_environment("build-tools", plan.cache) / "bin/patch" if host.system() == "linux" else own_tool("patch")
    )


def _fill(plan: Plan, folder: _Folder) -> None:
    config, origin = plan.config, plan.source.origin
    log.info("Fetching ONNX Runtime %s and its dependencies (origin: %s)", config.onnxruntime, origin)
    record: dict[str, str] = {"origin": origin}
    if config.source.path:
        tree.copy_tree(config.source.path, folder.root)
        if tree.content_key(folder.root) != plan.source.content:
            raise changed_during_run("source.path")
        record[RELEASE] = f"content:{plan.source.content}"
    elif origin == "upstream":
        record |= upstream.unpack_release(plan, folder.root)
    if _has_debian_dependencies(plan):
        record |= debian.unpack_archives(folder.root, folder.dependencies, plan.cache, with_root=origin == "debian")
    if config.source.patches:  # before the dependencies, whose list and own patches they may change
        record |= apply_patches(config.source.patches, plan.source.patches, folder.root, _patch(plan))
    if _has_debian_dependencies(plan):
        extras = ensure_environment("debian-extras", plan.cache)
        debian.complete_dependencies(folder.root, folder.dependencies, extras, _patch(plan))
    else:
        record |= upstream.add_dependencies(config.source, folder.root, folder.protoc, plan.cache)
    files.write_text(folder.record, json.dumps(record, indent=2))
