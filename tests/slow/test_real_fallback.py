"""The fallback to `build.py`, which compiles all of ONNX Runtime: about 15 minutes of CPU time."""

from benchmarks.workloads import VISION

from support.caches import without_builds
from support.real import RealProject

# The linker takes either spelling, and the fast engine knows only the first.
PATCH = """\
diff --git a/cmake/onnxruntime.cmake b/cmake/onnxruntime.cmake
--- a/cmake/onnxruntime.cmake
+++ b/cmake/onnxruntime.cmake
@@ -148,3 +148,3 @@
   elseif(NOT CMAKE_SYSTEM_NAME MATCHES "AIX")
-    target_link_options(onnxruntime PRIVATE  "LINKER:--version-script=${SYMBOL_FILE}" \
"LINKER:--no-undefined" "LINKER:--gc-sections")
+    target_link_options(onnxruntime PRIVATE  "LINKER:--version-script,${SYMBOL_FILE}" \
"LINKER:--no-undefined" "LINKER:--gc-sections")
   endif()
"""
REASON = "its link has no list of exported symbols"


def test_a_tree_that_the_fast_engine_gives_up_on_is_built_and_verifies(tmp_path):
    cache = without_builds(tmp_path / "cache")  # a stored runtime would spare it the build
    settings = {"models": VISION, "source": {"patches": "link.patch"}, "build": {"exceptions": False}}
    project = RealProject.create(tmp_path / "project", cache, **settings)
    (project.path / "link.patch").write_text(PATCH)
    assert f"{REASON}. Building the plain way, with build.py." in project.run("verify")
    manifest = project.manifest()
    assert (manifest.verification.status, set(manifest.verification.models)) == ("passed", set(VISION))
    assert manifest.runtime.engine == "upstream"
    assert manifest.runtime.edits == {"fast engine": f"skipped: {REASON}"}
