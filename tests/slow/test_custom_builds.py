"""A custom operator, a patch and a CMake setting. They share one runtime, since each would cost a cold build."""

import ctypes
import shutil

import numpy as np
import pytest

from ortsmith.base import files, processes
from ortsmith.base.keys import file_digest
from ortsmith.models.cases.values import read_values
from support.conversions import floats, save
from support.custom import SOURCE, clipping_model
from support.real import HOST, RealProject
from support.snippets import each_snippet

PATCH = """\
diff --git a/onnxruntime/core/session/onnxruntime_c_api.cc b/onnxruntime/core/session/onnxruntime_c_api.cc
--- a/onnxruntime/core/session/onnxruntime_c_api.cc
+++ b/onnxruntime/core/session/onnxruntime_c_api.cc
@@ -2869,3 +2869,3 @@
 ORT_API(const char*, OrtApis::GetVersionString) {
-  return ORT_VERSION;
+  return VENDOR_BUILD == 7 ? ORT_VERSION "+seven" : ORT_VERSION;
 }
"""


class ApiBase(ctypes.Structure):
    _fields_ = (("get_api", ctypes.c_void_p), ("version", ctypes.CFUNCTYPE(ctypes.c_char_p)))


def clipping_project(folder, cache, library, **settings):
    save(clipping_model(), folder / "clip.onnx")
    return RealProject.create(
        folder, cache, models={"clip": "clip.onnx"}, custom_operators={"ops": library}, **settings
    )


@pytest.fixture(scope="module")
def project(real_cache, tmp_path_factory):
    folder = tmp_path_factory.mktemp("custom")
    shutil.copy(SOURCE, folder / "my ops.cc")
    (folder / "version.patch").write_text(PATCH)
    build = {"cmake_defines": {"CMAKE_CXX_FLAGS": "-DVENDOR_BUILD=7"}}
    project = clipping_project(
        folder, real_cache, {"source": "my ops.cc"}, source={"patches": "version.patch"}, build=build
    )
    project.run()
    return project


def test_a_model_with_a_custom_operator_verifies(project):
    manifest, plan = project.manifest(), project.plan
    assert manifest.verification.status == "passed"
    assert manifest.features.custom_ops and not manifest.features.extended
    assert manifest.files["lib/libops.so"] == file_digest(project.library().with_name("libops.so"))
    conversion = project.results.conversion(plan.models["clip"])
    hidden = read_values(project.path / conversion.inputs(0))["x"] @ floats(4, 3)
    expected = read_values(project.path / conversion.expected(0))["y"]
    np.testing.assert_allclose(expected, hidden / (1 + abs(hidden) / 2), rtol=1e-5)


def test_the_patch_and_the_cmake_setting_are_compiled_in(project):
    entry = ctypes.CDLL(project.library()).OrtGetApiBase
    entry.restype = ctypes.POINTER(ApiBase)
    assert entry().contents.version() == b"1.21.0+seven"
    runtime = project.manifest().runtime
    assert runtime.source["patch 1"] == f"sha256:{file_digest(project.path / 'version.patch')}"
    assert "-DCMAKE_CXX_FLAGS=-DVENDOR_BUILD=7" in runtime.flags
    tree = project.path / "results/source" / HOST
    assert "+seven" in (tree / "onnxruntime/core/session/onnxruntime_c_api.cc").read_text()


@each_snippet("c", having="RegisterCustomOps")
def test_the_manuals_c_registers_a_library(snippet, project, tmp_path):
    files.copy(project.library().with_name("libops.so"), tmp_path / "lib/libclipping.so")
    processes.run([snippet.compile_c(project.library().parents[1], tmp_path)], "It failed", cwd=tmp_path)


def test_a_prebuilt_library_converts_and_its_mistakes_are_named(project, tmp_path):
    shutil.copy(project.library().with_name("libops.so"), tmp_path / "built.so")
    other = clipping_project(tmp_path, project.cache, {"prebuilt": {"host": "built.so"}})
    other.run("operators")
    assert "com.example" not in (tmp_path / "results/required_operators.config").read_text()
    save(clipping_model("SoftClap"), tmp_path / "clip.onnx")
    assert "no library under `custom_operators` has" in other.run("convert", succeeds=False)
    # The operator's constructor throws, through its own copy of the C++ library.
    save(clipping_model(attributes=""), tmp_path / "clip.onnx")
    assert "No attribute with name:'limit'" in other.run("convert", succeeds=False)


def test_an_edited_operator_is_shipped_without_a_new_runtime(project):
    before = project.manifest().files
    source = project.path / "my ops.cc"
    source.write_text(source.read_text().replace("(1 + std", "(3 + std"))
    assert "build_runtime" not in project.run("verify")
    after = project.manifest()
    assert after.verification.status == "passed"
    assert after.files["lib/libops.so"] != before["lib/libops.so"]
    assert after.files["lib/libonnxruntime.so"] == before["lib/libonnxruntime.so"]
