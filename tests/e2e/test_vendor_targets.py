"""Windows, macOS and iOS through the real `build.py`, as far as what it tells CMake. Nothing is compiled."""

import shlex

import pytest

from ortsmith.base.cache import Cache
from ortsmith.config.targets import resolve_target
from ortsmith.pipeline.job import Job
from ortsmith.pipeline.planning import plan_target
from ortsmith.pipeline.stages import ship, verify
from ortsmith.plan.manifest import Manifest
from ortsmith.plan.results import Results
from ortsmith.runtime.build import build_runtime
from ortsmith.runtime.request import BuildRequest
from ortsmith.tools.sources.identity import plan_source
from ortsmith.tools.sources.prepare import ensure_sources
from support.caches import without_builds
from support.conversions import merged, model, plan_of
from support.hosts import Host

NEG = model("g (float[2] x) => (float[2] y) { y = Neg(x) }")
STUDIO = "-G Visual Studio 17 2022"
MACOS = ("-G Unix Makefiles", "-DCMAKE_OSX_DEPLOYMENT_TARGET=13.3", "-Donnxruntime_ENABLE_LTO=ON")
IOS = ("-G Xcode", "-DCMAKE_SYSTEM_NAME=iOS", "-DCMAKE_OSX_ARCHITECTURES=arm64", "-DCMAKE_OSX_DEPLOYMENT_TARGET=16.0")
DLL = ("onnxruntime.dll", "onnxruntime.lib")
DYLIB = ("libonnxruntime.dylib",)
FRAMEWORK = tuple(f"onnxruntime.framework/{name}" for name in ("Headers/a.h", "Info.plist", "onnxruntime"))
# The host, where the generator puts its files, those files, and what CMake must be told.
CASES = {
    "windows-x86_64": ("windows", "x86_64", "MinSizeRel", DLL, (STUDIO, "-A x64")),
    "windows-arm64": ("windows", "x86_64", "MinSizeRel", DLL, (STUDIO, "-A ARM64")),
    "macos-arm64": ("macos", "x86_64", ".", DYLIB, (*MACOS, "-DCMAKE_OSX_ARCHITECTURES=arm64")),
    "macos-x86_64": ("macos", "aarch64", ".", DYLIB, (*MACOS, "-DCMAKE_OSX_ARCHITECTURES=x86_64")),
    "ios-arm64": ("macos", "aarch64", "MinSizeRel-iphoneos", FRAMEWORK, (*IOS, "-DCMAKE_OSX_SYSROOT=iphoneos")),
    "ios-simulator-arm64": (
        *("macos", "aarch64", "MinSizeRel-iphonesimulator", FRAMEWORK),
        (*IOS, "-DCMAKE_OSX_SYSROOT=iphonesimulator", "-Donnxruntime_BUILD_APPLE_FRAMEWORK=ON"),
    ),
}
COMMON = (
    *("-Donnxruntime_MINIMAL_BUILD=ON", "-Donnxruntime_REDUCED_OPS_BUILD=ON", "-Donnxruntime_BUILD_SHARED_LIB=ON"),
    "-DCMAKE_BUILD_TYPE=MinSizeRel",
)


@pytest.mark.parametrize("target", CASES)
def test_build_py_takes_the_flags_and_the_library_ships_unverified(real_cache, tmp_path, monkeypatch, target):
    system, machine, place, products, settings = CASES[target]
    monkeypatch.setenv("ORTSMITH_CACHE", str(real_cache))
    cache = Cache(root=without_builds(tmp_path / "cache"))  # the libraries made here are empty files
    plan = plan_of(tmp_path, {"m": {"path": NEG}}, [target], apple={"ios": "16.0"})
    plan = plan.model_copy(update={"cache": cache, "source": plan_source(plan.config)})
    ensure_sources(plan)
    host = Host(monkeypatch, tmp_path / "tools", system, machine)
    made = shlex.join(f"{place}/{name}" for name in products)
    script = f'[ "$1" != --build ] || for name in {made}; do mkdir -p "$2/${{name%/*}}"; touch "$2/$name"; done'
    for name in ("cmake", "cmake.exe"):
        host.tool(name, script)
    plan = plan.model_copy(update={"targets": {target: plan_target(resolve_target(target), plan.config, plan.source)}})
    merged(plan)
    results = Results(plan)
    job = Job(plan, target, 2, results.verify_stamp(target))

    build_runtime(BuildRequest.of(job.shipment), results.runtime(target, job.shipment.runtime_key))
    ship.ship(job)
    verify.verify(job)

    configure, build = (" ".join(["", *call, ""]) for call in host.calls("cmake"))
    assert [setting for setting in (*settings, *COMMON) if f" {setting} " not in configure] == []
    assert "ninja" not in configure.lower()
    assert " --target onnxruntime " in build
    manifest = Manifest.read(results.shipped(target).manifest)
    shipped = [name.removeprefix("lib/") for name in sorted(manifest.files) if name.startswith("lib/")]
    assert [name for name in shipped if not name.startswith(("cmake/", "pkgconfig/"))] == list(products)
    assert ("cmake/onnxruntime/onnxruntimeConfig.cmake" in shipped) == (system == "windows")
    assert (manifest.runtime.engine, manifest.verification.status) == ("upstream", "unverified")
