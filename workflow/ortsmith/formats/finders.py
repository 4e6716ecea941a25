"""The CMake package and the pkg-config files. Their paths are relative, so the folder can move."""

import re
from collections.abc import Iterable

from ortsmith.folders import ARCHIVE, LIBRARY
from ortsmith.formats.choice import Formats
from ortsmith.outcomes import Runtime

_ALWAYS_LINKED = ("c", "gcc_s")

_PACKAGE = """\
if(TARGET onnxruntime::onnxruntime)
  return()
endif()
get_filename_component(_onnxruntime "${{CMAKE_CURRENT_LIST_DIR}}/../../.." ABSOLUTE)

{targets}
add_library(onnxruntime::onnxruntime INTERFACE IMPORTED)
set_target_properties(onnxruntime::onnxruntime PROPERTIES INTERFACE_LINK_LIBRARIES onnxruntime::{preferred})
unset(_onnxruntime)
"""
_LIBRARY = """\
add_library(onnxruntime::{name} {kind} IMPORTED)
set_target_properties(onnxruntime::{name} PROPERTIES
  IMPORTED_LOCATION "${{_onnxruntime}}/lib/{file}"
  INTERFACE_INCLUDE_DIRECTORIES "${{_onnxruntime}}/include"
  {properties})
"""
_MODEL = """\
add_library(onnxruntime::model_{name} INTERFACE IMPORTED)
set_target_properties(onnxruntime::model_{name} PROPERTIES
  INTERFACE_SOURCES "${{_onnxruntime}}/models/{name}.c"
  INTERFACE_INCLUDE_DIRECTORIES "${{_onnxruntime}}/include")
"""
_ENABLE_C = """\
# A C++ project would silently leave out the models' sources.
if(NOT CMAKE_C_COMPILER_LOADED)
  enable_language(C)
endif()
"""
_VERSION = """\
set(PACKAGE_VERSION {version})
set(PACKAGE_VERSION_COMPATIBLE TRUE)
if(PACKAGE_VERSION VERSION_LESS PACKAGE_FIND_VERSION)
  set(PACKAGE_VERSION_COMPATIBLE FALSE)
elseif(PACKAGE_FIND_VERSION_MAX AND PACKAGE_VERSION VERSION_GREATER PACKAGE_FIND_VERSION_MAX)
  set(PACKAGE_VERSION_COMPATIBLE FALSE)
elseif(PACKAGE_FIND_VERSION_RANGE_MAX STREQUAL "EXCLUDE" AND PACKAGE_VERSION VERSION_EQUAL PACKAGE_FIND_VERSION_MAX)
  set(PACKAGE_VERSION_COMPATIBLE FALSE)
elseif(PACKAGE_VERSION VERSION_EQUAL PACKAGE_FIND_VERSION)
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
"""
_PKG_CONFIG = """\
prefix=${{pcfiledir}}/../..
libdir=${{prefix}}/lib
includedir=${{prefix}}/include

Name: onnxruntime
Description: ONNX Runtime, reduced to the operators in required_operators.config
Version: {version}
Cflags: -I${{includedir}}
Libs: {libraries}
"""


def system_libraries(needs: Iterable[str]) -> list[str]:
    """What a C program links beside the archive, given what the shared library loads."""
    names = (match[1] for match in map(re.compile(r"lib(.+?)\.so").match, needs) if match)
    return [name for name in names if name not in _ALWAYS_LINKED]


def finder_files(runtime: Runtime, formats: Formats, arrays: Iterable[str]) -> dict[str, str]:
    """Texts by their path in the shipped folder. `arrays` are the C names of the embedded models."""
    targets, libraries = [], {}
    if formats.shared:
        soname = f"IMPORTED_SONAME {runtime.soname or LIBRARY}"
        targets.append(_LIBRARY.format(name="shared", kind="SHARED", file=LIBRARY, properties=soname))
        libraries["libonnxruntime"] = "-L${libdir} -lonnxruntime"
    if formats.static:
        system = system_libraries(runtime.needs)
        linked = f'INTERFACE_LINK_LIBRARIES "{";".join(system)}"'
        targets.append(_LIBRARY.format(name="static", kind="STATIC", file=ARCHIVE, properties=linked))
        static = " ".join([f"${{libdir}}/{ARCHIVE}", *(f"-l{name}" for name in system)])
        libraries = {"libonnxruntime": static, "libonnxruntime-static": static} | libraries
    if models := [_MODEL.format(name=name) for name in arrays]:
        targets += [_ENABLE_C, *models]
    package = _PACKAGE.format(targets="\n".join(targets), preferred="shared" if formats.shared else "static")
    return {
        "lib/cmake/onnxruntime/onnxruntimeConfig.cmake": package,
        "lib/cmake/onnxruntime/onnxruntimeConfigVersion.cmake": _VERSION.format(version=runtime.onnxruntime),
    } | {
        f"lib/pkgconfig/{name}.pc": _PKG_CONFIG.format(version=runtime.onnxruntime, libraries=flags)
        for name, flags in libraries.items()
    }
