"""Android's libraries, built by an NDK and run on its C library under qemu."""

import os
import shutil
import subprocess
import zipfile

import pytest
from benchmarks.workloads import VISION

from ortsmith.base import processes
from ortsmith.config.targets import TARGETS
from ortsmith.formats.aar.java import JNI_LIBRARY, JNI_SYMBOLS
from ortsmith.tools.platforms.registry import platform_of
from support.elf import assert_hardened_with_symbols
from support.real import RealProject

pytestmark = pytest.mark.skipif(
    "ORTSMITH_TEST_ANDROID_ROOT" not in os.environ, reason="needs an NDK and Android's C library"
)

ARM64 = "android-arm64-v8a"
RELEASES_NOTHING = """
#include <onnxruntime_c_api.h>

int main(int argc, char** argv) {
  const OrtApi* ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
  OrtEnv* env;
  OrtSessionOptions* options;
  OrtSession* session;
  return ort->CreateEnv(ORT_LOGGING_LEVEL_WARNING, "test", &env) || ort->CreateSessionOptions(&options) ||
         ort->SetIntraOpNumThreads(options, 2) || ort->CreateSession(env, argv[1], options, &session);
}
"""


@pytest.fixture(scope="module")
def project(real_cache, tmp_path_factory):
    settings = {"models": VISION, "targets": [ARM64]}
    settings["android"] = {"system_root": os.environ["ORTSMITH_TEST_ANDROID_ROOT"]}
    settings["build"] = {"exceptions": False, "formats": ["shared", "static", "aar"]}
    project = RealProject.create(tmp_path_factory.mktemp("android"), real_cache, **settings)
    project.run()
    return project


def test_it_verifies_on_bionic(project):
    assert project.manifest(ARM64).verification.status == "passed"


@pytest.mark.parametrize("library", ["libonnxruntime.so", "libonnxruntime.a"])
def test_a_program_can_exit_with_a_live_environment(project, tmp_path, library):
    plan, shipped = project.plan, project.path / "results" / ARM64
    android = platform_of(TARGETS[ARM64], plan.config)
    (tmp_path / "main.cc").write_text(RELEASES_NOTHING)
    arguments = ["main.cc", f"-I{shipped / 'include'}", shipped / "lib" / library, f"-Wl,-rpath,{shipped / 'lib'}"]
    processes.run([*android.toolchain(plan.cache).compiler, *arguments, "-llog"], "Cannot compile", cwd=tmp_path)
    command = [*android.emulator(plan.cache).command(), tmp_path / "a.out", next(shipped.glob("models/*.ort"))]
    subprocess.run(command, cwd=tmp_path, timeout=60, check=True)


@pytest.mark.parametrize("name", ["libonnxruntime.so", JNI_LIBRARY])
def test_each_library_is_hardened_and_has_its_symbols(project, name):
    results = project.path / "results"
    symbols = results / "symbols" / ARM64 / f"{name}.debug"
    assert_hardened_with_symbols(results / "android/jniLibs/arm64-v8a" / name, symbols)


def test_the_aar_follows_the_config(project, tmp_path):
    copy = shutil.copytree(project.path, tmp_path / "copy", symlinks=True, ignore=shutil.ignore_patterns("source"))
    project = RealProject(copy, project.cache)
    android, symbols = copy / "results/android", copy / "results/symbols" / ARM64 / JNI_SYMBOLS
    with zipfile.ZipFile(android / "onnxruntime-android.aar") as aar:
        assert aar.read("jni/arm64-v8a/libonnxruntime.so") == project.library(ARM64).read_bytes()
        jni = aar.read(f"jni/arm64-v8a/{JNI_LIBRARY}")
        assert {"headers/onnxruntime_cxx_api.h", "headers/nnapi_provider_factory.h"} < set(aar.namelist())
        prefab = "prefab/modules/onnxruntime/libs/android.arm64-v8a/libonnxruntime.so"
        assert aar.read(prefab) == project.library(ARM64).read_bytes()
    (published,) = android.glob("maven/**/*.aar")
    assert published.read_bytes() == (android / "onnxruntime-android.aar").read_bytes()

    (android / "jniLibs/arm64-v8a" / JNI_LIBRARY).unlink()
    symbols.unlink()
    project.run("build")
    assert (android / "jniLibs/arm64-v8a" / JNI_LIBRARY).read_bytes() == jni
    assert symbols.exists()

    project.configure(build={"exceptions": False, "formats": ["shared", "static"]})
    project.run("build")
    assert not android.exists() and not symbols.exists()
