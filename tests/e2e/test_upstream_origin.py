"""The upstream origin, against a loopback server that holds Debian's sources in upstream's layout."""

import json
import platform
import shlex
import shutil

from ortsmith.base import archives
from ortsmith.base.cache import Cache
from ortsmith.base.keys import file_digest
from ortsmith.base.package import PROJECT
from ortsmith.config.load import load_config
from ortsmith.config.targets import host_target
from ortsmith.pipeline.environments import build_environments, install
from ortsmith.pipeline.planning import make_plan
from ortsmith.plan.requirement import Features, Requirement
from ortsmith.runtime.fast.project import configure
from ortsmith.runtime.request import BuildRequest
from ortsmith.tools.sources import debian, upstream
from ortsmith.tools.sources.pins import DebianPins
from ortsmith.tools.sources.prepare import ensure_sources
from support.origins import release_path, serving, write_zip

CMAKE_NAMES = {"json": "nlohmann_json", "microsoft_gsl": "gsl"}


def plan_with(**source):
    return make_plan(load_config([], {"models": {"m": str(PROJECT / "models/langid.onnx")}, "source": source}))


def fill_mirror(mirror, scratch, plan):
    """Returns the SHA-1 of each repacked dependency."""
    sources = ensure_sources(plan)
    listed = upstream.read_dependencies(sources.root)
    pinned = {archive.name: archive for archive in DebianPins.load().archives}
    release = release_path(mirror, plan.config.onnxruntime)
    release.parent.mkdir(parents=True)
    shutil.copy(debian.fetch(pinned["onnxruntime"], plan.cache), release)
    for name in upstream.NEEDED:
        cmake_name, folder = CMAKE_NAMES.get(name, name), scratch / name
        if cmake_name in pinned:  # taken from the archive, so that patching is left to CMake
            archives.unpack(debian.fetch(pinned[cmake_name], plan.cache), folder, name, strip=1)
        else:
            shutil.copytree(sources.cmake_defines[f"FETCHCONTENT_SOURCE_DIR_{name.upper()}"], folder)
        paths = (path for path in folder.rglob("*") if path.is_file())
        entries = {str(path.relative_to(scratch)): path.read_bytes() for path in paths}
        write_zip(mirror / listed[name].mirror_path, entries or {f"{name}/unused": ""})
    protoc = upstream.PROTOC[platform.machine()]
    launcher = f'#!/bin/sh\nexec {shlex.quote(str(sources.protoc))} "$@"\n'
    write_zip(mirror / listed[protoc].mirror_path, {"bin/protoc": launcher})
    return {name: file_digest(mirror / listed[name].mirror_path, "sha1") for name in (*upstream.NEEDED, protoc)}


def test_cmake_configures_from_what_was_fetched(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plan = plan_with(origin="debian")
    hashes = fill_mirror(tmp_path / "mirror", tmp_path / "unpacked", plan)
    for name in build_environments(host_target(), plan.config):
        install(name, plan)
    cache = Cache(root=tmp_path / "a cache")
    cache.root.mkdir()
    cache.envs.symlink_to(plan.cache.envs)
    monkeypatch.setenv("ORTSMITH_CACHE", str(cache.root))

    with serving(tmp_path / "mirror") as address:
        plan = plan_with(mirror=address, dependency_hashes=hashes)
        sources = ensure_sources(plan)
    assert sources.record["origin"] == "upstream"
    # Any download that CMake tried would go to the stopped server, and fail.
    for variable in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(variable, address)
    monkeypatch.setenv("no_proxy", "")

    request = BuildRequest(
        plan, plan.targets[host_target().name], Requirement(operators="", features=Features()), threads=2
    )
    build = tmp_path / "a build"
    project = configure(request, Features(), build)

    assert {"onnx-ml.pb.cc", "inference_session.cc", "arenastring.cc"} <= {unit.source.name for unit in project.units}
    (dependencies,) = build.glob("*/*/_deps")
    assert "safeint-src" in json.dumps([unit.command for unit in project.units])
    patched = dependencies / "onnx-src/CMakeLists.txt"
    assert patched.read_bytes() != (tmp_path / "unpacked/onnx/CMakeLists.txt").read_bytes()
