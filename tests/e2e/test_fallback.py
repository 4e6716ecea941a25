"""A tree that the fast engine does not understand. `tests/slow` does this with all of ONNX Runtime."""

from support.tiny import tiny_project

RENAMED_KERNELS = {"TINY_KERNELS": "kernels"}
REASON = "it has no onnxruntime_providers library"


def test_build_py_takes_over_and_the_manifest_says_why(tmp_path):
    project = tiny_project(tmp_path, RENAMED_KERNELS)
    output = project.run("verify")
    assert f"linux-x86_64: {REASON}. Building the plain way, with build.py." in output
    manifest = project.manifest()
    assert manifest.verification.status == "passed"
    assert manifest.runtime.engine == "upstream"
    assert manifest.runtime.edits == {"fast engine": f"skipped: {REASON}"}
    assert "--minimal_build" in manifest.runtime.flags and "-flto=full" not in manifest.runtime.flags
    assert manifest.runtime.soname == "libonnxruntime.so.1"
    assert manifest.runtime.sizes.stripped == project.library().stat().st_size


def test_a_static_library_is_refused_instead(tmp_path):
    project = tiny_project(tmp_path, RENAMED_KERNELS, formats=["shared", "static"])
    output = project.run("verify", succeeds=False)
    assert "build.formats: only the fast engine makes `static`" in output
    assert f"{REASON}. Do without, or use another version." in output
    assert "Building the plain way" not in output
    assert not project.library().exists()
