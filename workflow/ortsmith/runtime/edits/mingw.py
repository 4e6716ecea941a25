"""Building for Windows with clang and MinGW, where ONNX Runtime expects MSVC.

MLAS's assembly for Windows needs Microsoft's assembler, so the DLL gets the kernels written for Linux. They follow the
System V convention, which clang can call. They also keep values below the stack pointer, where Windows may overwrite
them at any time, so those values are moved: see `reserved_stack.h`.
"""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ortsmith.runtime.edits import dispatch
from ortsmith.runtime.edits.edit import Edit, plain, read_source, snippet
from ortsmith.tools.sources.tree import API

CORE = "onnxruntime/core"
ASSEMBLY = f"{CORE}/mlas/lib/x86_64"

_FOR_MSVC = r"(?m)^#if(?:def)? _MSC_VER$"
_ELF_ENTRY = re.compile(r"^ +\.type .*@function\n(.*:)$", re.MULTILINE)
_BELOW_STACK = re.compile(r"^( +\.equ +\.L\w+Frame_\w+, *)(-\d+)$", re.MULTILINE)
_BARE_ENTRY = re.compile(r"\.globl +C_UNDERSCORE\((\w+)\)\nC_UNDERSCORE\(\1\):")


def _replacing(purpose: str, pattern: str, replacement: str, *files: str) -> list[Edit]:
    """For what the compiler would refuse, so a file without it needs nothing."""
    change = plain(partial(re.sub, pattern, replacement))
    return [Edit(purpose, file, change, True, lambda text, _: bool(re.search(pattern, text))) for file in files]


def _required(purpose: str, change: Callable[[str], str], *files: str) -> list[Edit]:
    return [Edit(purpose, file, plain(change), is_fix=True) for file in files]


def _without_extensions(source: str) -> str:
    """MSVC's headers include these, and it has a suffix of its own, and turns a function's address into a void*."""
    includes = "".join(f"#include <{name}>\n" for name in ("intrin.h", "share.h", "sys/stat.h"))
    standard = re.sub(r"= ((?:::)?GetProcAddress\()", r"= (void*)\1", re.sub(r"(?<=\d)i64\b", "LL", source))
    return source and f"{includes}#line 1\n{standard}"


def _reserving_entry(macros: str) -> str:
    changed, count = _ELF_ENTRY.subn(r"\1\n        RESERVE_STACK", macros)
    return changed + snippet("reserved_stack.h") if count else macros


def _in_reserved_stack(text: str) -> str:
    moved = _BELOW_STACK.sub(r"\1.LReservedTop \2; .set .LNeedsReserve, 1", text)
    return _BARE_ENTRY.sub(r"FUNCTION_ENTRY \1\n", moved)


SHIPPED_HEADERS = _replacing(
    "let MinGW read the C API's header",
    r"#ifdef _WIN32(?=\ntypedef _Return_type_success_)",
    "#ifdef _MSC_VER",
    f"{API}/onnxruntime_c_api.h",
)
_EDITS = (
    *SHIPPED_HEADERS,
    *_required(
        "do without MSVC's extensions",
        _without_extensions,
        *(f"{CORE}/platform/windows/{name}.cc" for name in ("env", "env_time", "hardware_core_enumerator")),
    ),
    # MinGW's macro assigns the parameter to itself.
    *_replacing(
        "leave an unused constant unassigned",
        r"\bUNREFERENCED_PARAMETER\(",
        "(void)(",
        f"{CORE}/platform/windows/logging/etw_sink.cc",
    ),
    *_replacing(
        "put an attribute where clang takes it",
        r"_Check_return_ _Ret_notnull_ (?=\[\[nodiscard)",
        "",
        f"{CORE}/session/ort_apis.h",
    ),
    # MinGW's winerror.h leaves that to windows.h.
    *_replacing(
        "declare HRESULT", "#include <winerror.h>", r"\g<0>\ntypedef long HRESULT;", f"include/{CORE}/common/status.h"
    ),
    # Only MSVC's streams take a std::wstring.
    *_replacing(
        "open files by their wide names",
        r"(?:std::[io]fstream \w+|_stream_\.open)\((?:model_uri|file_name|config_file_?)(?=[,)])",
        r"\g<0>.c_str()",
        *(f"{CORE}/{name}.cc" for name in ("session/inference_session", "common/profiler")),
        f"{CORE}/framework/allocation_planner.cc",
    ),
    *_required(
        "use Windows's aligned memory and locales",
        partial(re.sub, _FOR_MSVC, "#ifdef _WIN32"),
        *(f"{CORE}/framework/allocator.cc", dispatch.HEADER, dispatch.SOURCE),
        f"{CORE}/providers/cpu/text/string_normalizer.cc",
    ),
    *_required(
        "call MLAS by the System V convention",
        partial(re.sub, r"(?m)^#define MLASCALL$", "#define MLASCALL __attribute__((sysv_abi))"),
        f"{CORE}/mlas/inc/mlas.h",
    ),
    # They are C++, and the pointers that they are stored in name no convention.
    *_replacing(
        "leave MLAS's 4-bit routines their convention",
        r" MLASCALL(?=\n(?:QuantizeARow_|Mlas(?:Q8)?Q4GemmOperation))",
        "",
        *(f"{CORE}/mlas/lib/sqnbitgemm_kernel_{name}.cpp" for name in ("avx2", "avx512", "avx512vnni")),
        f"{CORE}/mlas/lib/q4gemm.h",
    ),
    *_required("assemble MLAS's kernels for Windows", _reserving_entry, f"{ASSEMBLY}/asmmacro.h"),
)


def mingw_edits(root: Path) -> list[Edit]:
    """A build is refused if one does not fit, though only the fast engine makes them."""
    names = sorted(path.name for path in (root / ASSEMBLY).iterdir() if _BELOW_STACK.search(read_source(path)))
    below = (f"{ASSEMBLY}/{name}" for name in names)
    return [*_EDITS, *_required("keep MLAS's kernels above the stack pointer", _in_reserved_stack, *below)]
