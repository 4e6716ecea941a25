"""Changed headers, which make the library smaller or its build quicker."""

import re
from collections.abc import Callable

from ortsmith.runtime.edits.edit import Edit, plain, snippet

OP_KERNEL = "include/onnxruntime/core/framework/op_kernel.h"
TYPE_OVERRIDES = "onnxruntime/core/providers/op_kernel_type_control_overrides.inc"

_KERNEL_MACRO = re.compile(
    r"^(#define ONNX_OPERATOR_\w*KERNEL_EX\([^)]*\)\s*\\\n\s*)(class (ONNX_OPERATOR_\w+\([^)]*\));(?:.*\\\n)*.*)", re.M
)
_REGISTRATION = re.compile(
    r"[\s\\]*".join(
        [
            r"return KernelCreateInfo\(",
            r"builder\.SetName\(#name\)",
            r"\.SetDomain\(domain\)",
            r"\.SinceVersion\(([\w, ]+)\)",
            r"\.Provider\(provider\)",
            r"\.Build\(\),",
        ]
    )
)


_CHECKS = (
    "OnnxRuntimeException(ORT_WHERE_WITH_STACK, #condition,",
    '::onnxruntime::MakeString(ORT_WHERE.ToString(), " ", __VA_ARGS__)',
    "#define ORT_RETURN_IF_ERROR_SESSIONID(expr, session_id)",
)
_LOGS = ('#include "core/common/logging/capture.h"', '#include "core/common/logging/macros.h"')


def _gate_kernels(header: str) -> str:
    gated = _KERNEL_MACRO.sub(r"\1ORTSMITH_IF_KEPT(\3)(\2)", header)
    return gated + snippet("kernel_gate.h") if gated != header else header


def _share_registration(header: str) -> str:
    """Registering and creating a kernel happen once, so they are made small."""

    def call(match: re.Match[str]) -> str:
        versions = match[1] if "," in match[1] else f"{match[1]}, INT_MAX"
        outlined = "::onnxruntime::outlined"
        return f"return {outlined}::Register({outlined}::Builder(builder), #name, domain, {versions}, provider,"

    shared = _REGISTRATION.sub(call, header)
    shared = shared.replace("  KernelCreateInfo  ", "  [[clang::minsize]] KernelCreateInfo  ")
    shared = shared.replace("<OpKernel>& out) -> Status", "<OpKernel>& out) __attribute__((minsize)) -> Status")
    return shared + snippet("register.h") if "outlined::Register" in shared else header


def _appending(name: str, *expected: str) -> Callable[[str], str]:
    return lambda text: text + snippet(name) if all(words in text for words in expected) else text


def _share_formatting(header: str) -> str:
    body = "  std::ostringstream ss;\n  MakeStringImpl(ss, args...);\n  return ss.str();\n"
    signature = "template <typename... Args>\ninline std::string MakeStringImpl(const Args&... args) noexcept {\n"
    return header.replace(signature + body, snippet("make_string.h") + signature + "  return Join(args...);\n")


def _inline_success(header: str) -> str:
    """A destructor that the compiler can see through vanishes wherever the status is known to be OK or moved."""
    special = "  Status(Status&&) = default;\n  Status& operator=(Status&&) = default;\n  ~Status() = default;\n"
    member = "  std::unique_ptr<State> state_;\n"
    if special not in header or member not in header:
        return header
    # A member of a union is not destroyed by itself.
    return header.replace(special, snippet("status.h")).replace(
        member, "  union { std::unique_ptr<State> state_{}; };\n"
    )


def _take_overrides_from_macro(include: str) -> str:
    return re.sub(r"(@@insertion_point_begin\(allowed_types\)@@.*\n)", r"\1ORTSMITH_ALLOWED_TYPES\n", include)


_COMMON = "include/onnxruntime/core/common"

KERNEL_GATE = Edit("compile only the kept kernels", OP_KERNEL, plain(_gate_kernels))
PER_SOURCE_TYPES = Edit("recompile only the sources a type affects", TYPE_OVERRIDES, plain(_take_overrides_from_macro))
SHARING = (
    Edit("share kernel registration", OP_KERNEL, plain(_share_registration)),
    Edit("share message formatting", f"{_COMMON}/make_string.h", plain(_share_formatting)),
    Edit("share failure paths", f"{_COMMON}/common.h", plain(_appending("checks.h", *_CHECKS))),
    Edit("share status clean-up", f"{_COMMON}/status.h", plain(_inline_success)),
    Edit("share log set-up", f"{_COMMON}/logging/logging.h", plain(_appending("logging.h", *_LOGS))),
)
