"""The CMake package and the pkg-config files. Their paths are relative, so the folder can move."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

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
    """What a C program links beside an archive, given what the shared library loads."""
    names = (match[1] for match in map(re.compile(r"lib(.+?)\.so").match, needs) if match)
    return [name for name in names if name not in _ALWAYS_LINKED]


class Linking(NamedTuple):
    name: str
    cmake: str
    """Its part of the package."""
    libraries: str = ""
    """For pkg-config, if it is a form of the runtime."""


def imported_library(name: str, file: str, properties: str) -> str:
    return _LIBRARY.format(name=name, kind=name.upper(), file=file, properties=properties)


def finder_files(version: str, linkings: Sequence[Linking]) -> dict[str, str]:
    """Texts by their path in the shipped folder. The first form of the runtime is the one that projects get."""
    forms = [each for each in linkings if each.libraries]
    package = _PACKAGE.format(targets="\n".join(each.cmake for each in linkings), preferred=forms[0].name)
    libraries = {"": forms[0].libraries} | {f"-{each.name}": each.libraries for each in forms if each.name != "shared"}
    return {
        "lib/cmake/onnxruntime/onnxruntimeConfig.cmake": package,
        "lib/cmake/onnxruntime/onnxruntimeConfigVersion.cmake": _VERSION.format(version=version),
    } | {
        f"lib/pkgconfig/libonnxruntime{suffix}.pc": _PKG_CONFIG.format(version=version, libraries=flags)
        for suffix, flags in libraries.items()
    }
