"""Projects whose ONNX Runtime is patched to compile only `tiny_library/`.

The source tree, `build.py`, CMake, the compiler and the linker are the real ones, and a build takes seconds.
"""

import importlib.util
import os
from pathlib import Path

from support.caches import without_builds
from support.conversions import model, save
from support.real import RealProject

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # the tiny library loads the stock one

SOURCES = Path(__file__).with_name("tiny_library")
DIVERSION = """\
diff --git a/cmake/CMakeLists.txt b/cmake/CMakeLists.txt
--- a/cmake/CMakeLists.txt
+++ b/cmake/CMakeLists.txt
@@ -11,2 +11,4 @@
 project(onnxruntime C CXX ASM)
+add_subdirectory(tiny)
+return()
\x20
"""


def tiny_project(folder, defines=None, **build):
    """It has a cache of its own, since a stored runtime would spare it the build."""
    (stock,) = Path(importlib.util.find_spec("onnxruntime").origin).parent.glob("capi/libonnxruntime.so.*")
    project = RealProject.create(
        folder / "project",
        without_builds(folder / "cache"),
        models={"neg": "neg.onnx"},
        source={"patches": "tiny.patch"},
        build=build | {"cmake_defines": {"TINY_STOCK_LIBRARY": str(stock)} | (defines or {})},
    )
    save(model("g (float[2] x) => (float[2] y) { y = Neg(x) }"), project.path / "neg.onnx")
    sources = sorted(SOURCES.iterdir())
    (project.path / "tiny.patch").write_text(DIVERSION + "".join(map(_addition, sources)))
    return project


def _addition(source):
    name, lines = f"cmake/tiny/{source.name}", source.read_text().splitlines()
    head = f"diff --git a/{name} b/{name}\nnew file mode 100644\n--- /dev/null\n+++ b/{name}\n"
    return f"{head}@@ -0,0 +1,{len(lines)} @@\n" + "".join(f"+{line}\n" for line in lines)
