"""What `build.py` tells CMake for each ABI, and the checks on packaged libraries. No NDK is needed."""

import shlex
from pathlib import Path

import pytest

from ortsmith.base import files, processes
from ortsmith.config.schema import Config
from ortsmith.config.targets import TARGETS
from ortsmith.plan.plan import PlannedTarget
from ortsmith.plan.requirement import Features, Requirement
from ortsmith.runtime import buildpy
from ortsmith.runtime.request import BuildRequest
from ortsmith.tools.platforms.android import PAGE_BYTES, TRIPLES
from ortsmith.tools.platforms.bionic import load_problems
from support.ndk import mock_ndk
from support.real import HOST


def cmake_settings(project, folder, abi, features, **settings):
    """Runs build.py with a program that records its arguments in CMake's place."""
    plan = project.plan
    settings["android"] = {"ndk": mock_ndk(folder / "an ndk")} | settings.get("android", {})
    plan = plan.model_copy(update={"config": Config.model_validate(settings)})
    planned = PlannedTarget(target=TARGETS[f"android-{abi}"], ingredients={})
    request = BuildRequest(plan, planned, Requirement(operators="", features=features), 1)
    recorder, operators = folder / "cmake", folder / "operators.config"
    files.write_text(recorder, f'#!/bin/sh\nprintf "%s\\n" "$@" > {shlex.quote(str(folder))}/arguments\n')
    recorder.chmod(0o755)
    operators.touch()
    command = buildpy.command(request, features, request.sources.root, operators)
    command += ["--cmake_path", recorder, "--build_dir", folder / "build", "--update"]
    processes.run(command, "build.py failed", env=request.environment)
    lines = (folder / "arguments").read_text().splitlines()
    return dict(line[2:].split("=", 1) for line in lines if line.startswith("-D") and "=" in line)


@pytest.mark.parametrize("abi", TRIPLES)
def test_each_abi_goes_through_the_ndks_toolchain_file(default_project, tmp_path, abi):
    found = cmake_settings(default_project, tmp_path, abi, Features())
    assert Path(found["CMAKE_TOOLCHAIN_FILE"]) == tmp_path / "an ndk/build/cmake/android.toolchain.cmake"
    assert (found["ANDROID_ABI"], found["ANDROID_PLATFORM"]) == (abi, "android-24")
    assert "max-page-size=16384" in found["CMAKE_SHARED_LINKER_FLAGS_INIT"]
    assert (found["onnxruntime_MINIMAL_BUILD"], found["onnxruntime_USE_NNAPI_BUILTIN"]) == ("ON", "OFF")
    assert not {"ANDROID_STL", "CMAKE_SYSROOT", "CMAKE_CXX_COMPILER"} & found.keys()


def test_api_level_libcxx_and_providers_reach_cmake(default_project, tmp_path):
    features = Features(extended=True, contrib_ops=True, xnnpack=True, nnapi=True, qnn=True)
    settings = {"android": {"api": 26, "libcxx": "shared"}, "build": {"qnn_sdk": tmp_path}}
    found = cmake_settings(default_project, tmp_path, "arm64-v8a", features, **settings)
    assert (found["ANDROID_PLATFORM"], found["ANDROID_STL"]) == ("android-26", "c++_shared")
    switches = ("USE_XNNPACK", "USE_NNAPI_BUILTIN", "USE_QNN", "BUILD_QNN_EP_STATIC_LIB", "EXTENDED_MINIMAL_BUILD")
    assert {found[f"onnxruntime_{name}"] for name in switches} == {"ON"}
    assert found["onnxruntime_QNN_HOME"] == str(tmp_path)


DESTRUCTORS = """
#include <stdio.h>
#include <thread>
struct Named {
  const char* name;
  ~Named() { puts(name); }
};
Named global{"global"};
int main() {
  static Named local{"local"};
  std::thread([] { static thread_local Named buffer{"thread"}; }).join();
}
"""


@pytest.mark.parametrize("defines", [{}, {"CMAKE_CXX_FLAGS": "-DMINE"}])
def test_nothing_is_destroyed_at_exit_but_a_thread_frees_what_it_has(default_project, tmp_path, defines):
    found = cmake_settings(default_project, tmp_path, "arm64-v8a", Features(), build={"cmake_defines": defines})
    flags = shlex.split(found.get("CMAKE_CXX_FLAGS") or found["CMAKE_CXX_FLAGS_INIT"])
    plan = default_project.plan
    compiler = BuildRequest(plan, plan.targets[HOST], None, 1).toolchain.compiler
    (tmp_path / "main.cc").write_text(DESTRUCTORS)
    processes.run([*compiler, *flags, "main.cc", "-pthread", "-fuse-ld=lld"], "Cannot compile", cwd=tmp_path)
    assert processes.run([tmp_path / "a.out"], "It failed").split() == ["thread"]


@pytest.fixture
def link(default_project, tmp_path):
    plan = default_project.plan
    clang = BuildRequest(plan, plan.targets[HOST], None, 1).toolchain.tool("clang")

    def link(name, code, *needed, version=None, page=PAGE_BYTES, triple="aarch64-linux-android24"):
        path = tmp_path / name
        files.write_text(path.with_suffix(".c"), code)
        files.write_text(path.with_suffix(".map"), f"{version or ''} {{ global: *; }};")
        flags = [f"--target={triple}", "-shared", "-fPIC", "-nostdlib", "-fuse-ld=lld", "--no-default-config"]
        flags += [f"-Wl,-soname,{path.name},-z,max-page-size={page},--version-script={path.with_suffix('.map')}"]
        processes.run([clang, *flags, path.with_suffix(".c"), *needed, "-o", path], "Cannot link")
        return path

    return link


def test_libraries_that_would_not_load_or_be_accepted_are_named(link, tmp_path):
    def problems(*libraries):
        return load_problems(libraries, tmp_path / "24", TARGETS["android-arm64-v8a"], PAGE_BYTES)

    libc = link("24/libc.so", "void old() {}", version="LIBC")
    code = "void old(); __attribute__((weak)) void maybe(); void api() { old(); if (maybe) maybe(); }"
    runtime = link("a/libort.so", code, libc, version="VERS_1.21.0")
    caller = "void api(); void call() { api(); }"
    assert problems(runtime, link("a/libjni.so", caller, runtime)) == []

    assert problems(runtime, link("b/libjni.so", caller, runtime, page=4096)) == [
        "libjni.so is aligned to 4 KB, not 16: use NDK 27 or later"
    ]
    other = link("c/libort.so", code, libc, version="VERS_1.20.0")
    assert problems(runtime, link("c/libjni.so", caller, other)) == [
        "libjni.so imports api@VERS_1.20.0, which none of its libraries has"
    ]
    newer = link("30/libc.so", "void recent() {}", version="LIBC_R")
    assert "imports recent@LIBC_R" in problems(link("d/libort.so", "void recent(); void f() { recent(); }", newer))[0]
    assert "needs libort.so, which is neither packaged nor in API level 24" in problems(tmp_path / "a/libjni.so")[0]
    assert problems(link("e/libort.so", "", triple="x86_64-linux-android24")) == [
        "libort.so is for EM_X86_64, not arm64-v8a"
    ]
