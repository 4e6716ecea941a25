"""The platform and its toolchain."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging.version import Version

from ortsmith.base import files, processes, seals
from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import key_of
from ortsmith.base.package import code_key
from ortsmith.tools.environments.conda import environment_key
from ortsmith.tools.environments.wine import Wine, find_wine
from ortsmith.tools.platforms import llvm
from ortsmith.tools.platforms.mingw import sysroot
from ortsmith.tools.platforms.mingw.droppable import write_droppable
from ortsmith.tools.platforms.mingw.sysroot import TRIPLE
from ortsmith.tools.platforms.platform import Platform
from ortsmith.tools.platforms.toolchain import Toolchain

COMPILE = (
    # What ONNX Runtime's CMake files and build.py define only for MSVC.
    *("-D_WIN32_WINNT=0x0A00", "-DWIN32_LEAN_AND_MEAN", "-DNOMINMAX", "-DNOGDI", "-D_USE_MATH_DEFINES"),
    "-DETW_TRACE_LOGGING_SUPPORTED",  # its sources do not compile without
    # MSVC allows the intrinsics anywhere. Nothing but an intrinsic makes these instructions.
    *("-mxsave", "-mamx-tile", "-mamx-int8"),
    "-mno-red-zone",  # MLAS's functions follow the System V convention, which has one
    "-fno-auto-import",
    # On Windows, clang would assume that it sees every class derived from the standard library's.
    "-Xclang=-flto-visibility-public-std",
)
LIBRARIES = ("kernel32", "advapi32", "pathcch", "dbghelp", "winpthread")
STATIC = (f"lib/gcc/{TRIPLE}/*/libstdc++.a", f"{TRIPLE}/lib/libwinpthread.a", f"{TRIPLE}/lib/libmingwex.a")
_FOR_MSVC = re.compile(
    r"/(w[de1-4]\d+|EHsc|bigobj|utf-8|Zc:.*|DELAYLOAD:.*|ignore:.*)|-D_SCL_SECURE_NO_WARNINGS"
    # The version, the import library, and a second mention of the exports.
    r"|.*\.rc\.(obj|res)|-Wl,--out-implib.*|onnxruntime_dll\.def"
)
# A named locale, or a facet that small_locale.cc leaves out.
_WHOLE_LOCALE = re.compile(
    r"_Z.*St(7__cxx11)?\d+(collate|money|time_get|time_put|__timepunct|messages|codecvtID|num_getIw|basic_istreamIw)"
    r"|_ZNSt6locale(C.E.*PKc|6global)"
)
_VERSION = """\
1 VERSIONINFO FILEVERSION {numbers} PRODUCTVERSION {numbers} FILEOS 0x40004 FILETYPE 2 {{
  BLOCK "StringFileInfo" {{
    BLOCK "040904B0" {{
      VALUE "FileDescription", "ONNX Runtime, reduced"
      VALUE "FileVersion", "{version}"
      VALUE "ProductName", "ONNX Runtime"
      VALUE "ProductVersion", "{version}"
    }}
  }}
  BLOCK "VarFileInfo" {{ VALUE "Translation", 0x409, 1200 }}
}}
"""


class Mingw(Platform):
    has_upstream_engine = False

    def key(self) -> str:
        if self.config.build.engine != "fast":
            raise OrtsmithError(
                f"build.engine: on Linux only the fast engine builds {self.target.name}, because build.py needs "
                "Visual Studio for it. Remove the setting, or run on Windows."
            )
        return key_of(llvm.compiler_key(self.config.build), sysroot.sysroot_key(), environment_key("build-tools"))

    @property
    def environments(self) -> list[str]:
        return llvm.environments(self.config.build, sysroot.ENVIRONMENT)

    def toolchain(self, cache: Cache) -> "MingwToolchain":
        tools, root = llvm.ensure_tools(self.config.build, cache), sysroot.ensure_sysroot(cache)
        return MingwToolchain(self.target, *tools, root, self.config.onnxruntime)

    def emulator(self, cache: Cache) -> Wine | str:
        return find_wine(cache)


@dataclass(frozen=True)
class MingwToolchain(Toolchain):
    root: Path
    release: str
    """Of ONNX Runtime, for the DLL's properties."""

    @property
    def compiler(self) -> list[str]:
        return [self.tool("clang++"), "--no-default-config", f"--target={TRIPLE}", f"--sysroot={self.root}"]

    @property
    def compile_flags(self) -> tuple[str, ...]:
        return COMPILE

    @property
    def program_flags(self) -> tuple[str, ...]:
        return ("-static", "-municode", "-pthread", "-D_FILE_OFFSET_BITS=64", "-Wl,--no-insert-timestamp")

    def understood(self, words: Iterable[str]) -> list[str]:
        """ONNX Runtime's CMake files take Windows to mean MSVC."""
        kept = (word.removeprefix("-DEF:") for word in words if not _FOR_MSVC.fullmatch(word))
        return [word.lower() if word.startswith("-l") else word for word in kept]

    @cached_property
    def system_symbols(self) -> frozenset[str]:
        archives = [self.root / TRIPLE / f"lib/lib{name}.a" for name in (*LIBRARIES, "ucrt")]
        command = [self.tool("llvm-nm"), "--defined-only", "--extern-only", "--just-symbol-name", *map(str, archives)]
        return frozenset(processes.run(command, "Cannot read MinGW's libraries").split())

    def link_arguments(self, undefined: Iterable[str], defined: Container[str], folder: Path) -> list[str]:
        own = seals.ensure_folder(folder / f"mingw-{key_of(self.release, code_key(__name__))}", self._prepare)
        locale = [] if any(map(_WHOLE_LOCALE.match, undefined)) else ["small_locale.o", "small_locale_cxx11.o"]
        names = ["runtime.o", "ucrt_numbers.o", "version.res", *locale]
        return [*(str(own / name) for name in names), "-static", f"-L{own}", *(f"-l{name}" for name in LIBRARIES)]

    def _prepare(self, folder: Path) -> None:
        flags = ["-Os", "-ffunction-sections", "-fdata-sections", "-fno-auto-import", "-fno-access-control", "-c"]
        sources = sorted(map(str, Path(__file__).parent.glob("*.cc")))
        processes.run([*self.compiler, *flags, *sources], "Cannot compile for MinGW", folder, self.environment())
        for archive in (path for pattern in STATIC for path in self.root.glob(pattern)):
            write_droppable(archive, folder / archive.name, self.tool("llvm-ar"))
        numbers = ",".join(map(str, (*Version(self.release).release, 0)))
        files.write_text(folder / "version.rc", _VERSION.format(numbers=numbers, version=self.release))
        processes.run([self.tool("llvm-rc"), "-no-preprocess", "version.rc"], "Cannot record the version", folder)

    def cmake_defines(self) -> dict[str, str]:
        defines = super().cmake_defines() | {
            "CMAKE_SYSTEM_NAME": "Windows",
            "CMAKE_SYSTEM_PROCESSOR": self.target.machine,
            "CMAKE_SYSROOT": str(self.root),
            "CMAKE_AR": self.tool("llvm-ar"),
            "CMAKE_RANLIB": self.tool("llvm-ranlib"),
            "CMAKE_RC_COMPILER": self.tool("llvm-windres"),
            "CMAKE_LINKER_TYPE": "LLD",
            "CMAKE_TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY",
            "CMAKE_PROJECT_INCLUDE": str(self.root / "project.cmake"),
            "FETCHCONTENT_SOURCE_DIR_MICROSOFT_WIL": str(self.root),
            "X86_64": "ON",
        }
        for language, compiler in (("C", "clang"), ("CXX", "clang++"), ("ASM", "clang")):
            defines[f"CMAKE_{language}_COMPILER"] = self.tool(compiler)
            defines[f"CMAKE_{language}_COMPILER_TARGET"] = TRIPLE
            defines[f"CMAKE_{language}_FLAGS_INIT"] = "--no-default-config"
        return defines
