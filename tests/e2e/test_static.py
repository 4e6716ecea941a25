"""The static library, the CMake package and pkg-config, used the way their users would."""

import os
import runpy
import shlex
import shutil

import pytest

from ortsmith.base import processes
from ortsmith.base.package import PROJECT
from ortsmith.tools.environments.conda import ensure_environment
from support.real import HOST, RealProject
from support.snippets import each_snippet

C_PROGRAM = PROJECT / "examples/c_program"
WITH_GCC = pytest.mark.skipif(not shutil.which("g++"), reason="needs the machine's own GCC")
# A C++ program's part: it has the library's inner symbols for its own, and uses the library before `main`.
RIVAL = """
#include <onnxruntime_cxx_api.h>

#include <cstdlib>
#include <cstring>

static Ort::Env env;
static const bool was_refused = [] {
  try {
    const int64_t length = INT64_C(1) << 58;  // makes the library throw and catch std::bad_alloc
    Ort::Value::CreateTensor<float>(Ort::AllocatorWithDefaultOptions(), &length, 1);
  } catch (const Ort::Exception& error) {
    if (strstr(error.what(), "bad_alloc")) return true;
  }
  abort();
}();
"""


@pytest.fixture(scope="module")
def langid():
    return runpy.run_path(str(PROJECT / "models/make_langid.py"))


@pytest.fixture(scope="module")
def project(default_project, tmp_path_factory):
    build = {"formats": ["shared", "static"], "embed_models": True}
    project = RealProject.create(tmp_path_factory.mktemp("formats"), default_project.cache, build=build)
    project.run("verify")
    return project


@pytest.fixture(scope="module")
def shipped(project, tmp_path_factory):
    """Moved, as nothing in it may name the place where it was made."""
    return shutil.copytree(project.path / "results" / HOST, tmp_path_factory.mktemp("moved") / "my sdk", symlinks=True)


def run(*command, **options):
    return processes.run(command, "It failed", **options)


def llvm_tool(project, name):
    return ensure_environment("toolchain", project.plan.cache) / "bin" / name


def build_with_cmake(project, source, shipped, folder):
    cmake = ensure_environment("build-tools", project.plan.cache) / "bin/cmake"
    ninja = ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={cmake.with_name('ninja')}"]
    run(cmake, "-S", source, "-B", folder, *ninja, f"-DCMAKE_PREFIX_PATH={shipped}")
    run(cmake, "--build", folder)
    return folder / "langid"


def assert_names_the_languages(program, langid, **options):
    assert run(program, *langid["SAMPLES"], **options).split() == list(langid["SAMPLES"].values())


def test_it_ran_every_model(project):
    manifest = project.manifest()
    ((name, verification),) = manifest.verification.formats.items()
    assert name.endswith(".a") and name in manifest.files
    assert (verification.status, verification.device) == ("passed", "local")
    assert set(verification.models) == {"langid", "magika", "vad"}


def test_other_formats_leave_the_shared_library_as_it_was(project, default_project):
    assert project.library().read_bytes() == default_project.library().read_bytes()


@WITH_GCC
def test_a_c_program_links_the_archive_through_find_package(project, shipped, langid, tmp_path):
    program = build_with_cmake(project, C_PROGRAM, shipped, tmp_path)
    assert_names_the_languages(program, langid)
    assert "onnxruntime" not in run("ldd", program)


@WITH_GCC
def test_the_package_finds_the_shared_library(project, shipped, langid, tmp_path):
    source = shutil.copytree(C_PROGRAM, tmp_path / "source")
    lists = source / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("onnxruntime::static", "onnxruntime::onnxruntime"))
    program = build_with_cmake(project, source, shipped, tmp_path / "build")
    assert_names_the_languages(program, langid)
    assert "libonnxruntime.so.1" in run("ldd", program)


@WITH_GCC
@pytest.mark.skipif(not shutil.which("pkg-config"), reason="needs pkg-config")
@pytest.mark.parametrize("package", ["libonnxruntime", "libonnxruntime-static"])
def test_pkg_config_gives_flags_that_link(project, langid, tmp_path, package):
    shipped = project.path / "results" / HOST
    variables = os.environ | {
        "PKG_CONFIG_PATH": str(shipped / "lib/pkgconfig"),
        "LD_LIBRARY_PATH": str(shipped / "lib"),
    }
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", package, env=variables))
    run("gcc", C_PROGRAM / "langid.c", shipped / "models/langid.c", *flags, "-o", tmp_path / "langid")
    assert_names_the_languages(tmp_path / "langid", langid, env=variables)


@WITH_GCC
def test_the_archive_keeps_its_protobuf_and_abseil_to_itself(project, shipped, langid, tmp_path):
    archive, nm = shipped / "lib/libonnxruntime.a", llvm_tool(project, "llvm-nm")
    exported = run(nm, "-j", "--defined-only", "--extern-only", archive).split()
    assert {name for name in exported if not name.startswith("Ort")} == {"onnxruntime.o:"}
    inner = {name for name in run(nm, "-j", "--defined-only", archive).split() if name.isidentifier()}
    inner = {name for name in inner if name.startswith(("_ZN6google8protobuf", "_ZN4absl"))}
    assert len(inner) > 50
    rivals = "\n".join(f'extern "C" void {name}() {{ abort(); }}' for name in inner)
    (tmp_path / "rival.cc").write_text(RIVAL + rivals)
    sources = [tmp_path / "rival.cc", C_PROGRAM / "langid.c", shipped / "models/langid.c"]
    run("g++", f"-I{shipped / 'include'}", *sources, archive, "-pthread", "-ldl", "-o", tmp_path / "langid")
    assert_names_the_languages(tmp_path / "langid", langid)


def test_a_format_that_is_dropped_leaves_no_file(project, default_project, tmp_path):
    copy = RealProject(
        shutil.copytree(project.path, tmp_path / "copy", symlinks=True, ignore=shutil.ignore_patterns("source")),
        project.cache,
    )
    copy.configure(build={})
    copy.run("verify")

    def shipped_files(of):
        results = of.path / "results"
        return {path.relative_to(results) for folder in (HOST, "symbols") for path in (results / folder).rglob("*")}

    assert shipped_files(copy) == shipped_files(default_project)
    assert not copy.manifest().verification.formats


@WITH_GCC
@each_snippet("c")
def test_the_manuals_c_runs(snippet, shipped, tmp_path):
    program = snippet.compile_c(shipped, tmp_path)
    if "RegisterCustomOps" not in snippet.text:  # tests/slow/test_custom_builds.py has a runtime for that
        run(program, cwd=shipped)


@WITH_GCC
@each_snippet("cmake")
def test_the_manuals_cmake_links_a_program(snippet, project, shipped, langid, tmp_path):
    source = shutil.copytree(C_PROGRAM, tmp_path / "source")
    start = "cmake_minimum_required(VERSION 3.16)\nproject(app C)\nadd_executable(app langid.c)\n"
    (source / "CMakeLists.txt").write_text(start + snippet.text)
    assert_names_the_languages(build_with_cmake(project, source, shipped, tmp_path / "build").with_name("app"), langid)
