"""Changed headers, which the compiler sees in place of the pristine ones."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ortsmith import files, seals
from ortsmith.keys import key_of
from ortsmith.runtime.fast import dispatch

SNIPPETS = Path(__file__).parent / "snippets"
KERNEL_GATE = "compile only the kept kernels"
DISPATCH = "drop unread MLAS dispatch entries"
PER_SOURCE_TYPES = "recompile only the sources a type affects"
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


@dataclass(frozen=True)
class Change:
    purpose: str
    file: str
    edit: Callable[[str], str]
    """Returns its argument if the text is not as expected."""


@dataclass(frozen=True)
class Overlay:
    flags: tuple[str, ...]
    outcomes: dict[str, str]
    """By purpose: `applied`, or why not."""

    def has(self, purpose: str) -> bool:
        return self.outcomes.get(purpose) == "applied"


def _gate_kernels(header: str) -> str:
    gated = _KERNEL_MACRO.sub(r"\1ORTSMITH_IF_KEPT(\3)(\2)", header)
    return gated + _snippet("kernel_gate.h") if gated != header else header


def _share_registration(header: str) -> str:
    """Registering and creating a kernel happen once, so they are made small."""

    def call(match: re.Match[str]) -> str:
        versions = match[1] if "," in match[1] else f"{match[1]}, INT_MAX"
        outlined = "::onnxruntime::outlined"
        return f"return {outlined}::Register({outlined}::Builder(builder), #name, domain, {versions}, provider,"

    shared = _REGISTRATION.sub(call, header)
    shared = shared.replace("  KernelCreateInfo  ", "  [[clang::minsize]] KernelCreateInfo  ")
    shared = shared.replace("<OpKernel>& out) -> Status", "<OpKernel>& out) __attribute__((minsize)) -> Status")
    return shared + _snippet("register.h") if "outlined::Register" in shared else header


def _snippet(name: str) -> str:
    return "\n" + (SNIPPETS / name).read_text()


def _appending(name: str, *expected: str) -> Callable[[str], str]:
    return lambda text: text + _snippet(name) if all(words in text for words in expected) else text


def _share_formatting(header: str) -> str:
    body = "  std::ostringstream ss;\n  MakeStringImpl(ss, args...);\n  return ss.str();\n"
    signature = "template <typename... Args>\ninline std::string MakeStringImpl(const Args&... args) noexcept {\n"
    return header.replace(signature + body, _snippet("make_string.h") + signature + "  return Join(args...);\n")


def _inline_success(header: str) -> str:
    """A destructor that the compiler can see through vanishes wherever the status is known to be OK or moved."""
    special = "  Status(Status&&) = default;\n  Status& operator=(Status&&) = default;\n  ~Status() = default;\n"
    member = "  std::unique_ptr<State> state_;\n"
    if special not in header or member not in header:
        return header
    # A member of a union is not destroyed by itself.
    return header.replace(special, _snippet("status.h")).replace(
        member, "  union { std::unique_ptr<State> state_{}; };\n"
    )


def _take_overrides_from_macro(include: str) -> str:
    return re.sub(r"(@@insertion_point_begin\(allowed_types\)@@.*\n)", r"\1ORTSMITH_ALLOWED_TYPES\n", include)


_CHECKS = (
    "OnnxRuntimeException(ORT_WHERE_WITH_STACK, #condition,",
    '::onnxruntime::MakeString(ORT_WHERE.ToString(), " ", __VA_ARGS__)',
    "#define ORT_RETURN_IF_ERROR_SESSIONID(expr, session_id)",
)
_LOGS = ('#include "core/common/logging/capture.h"', '#include "core/common/logging/macros.h"')
CHANGES = (
    Change(KERNEL_GATE, OP_KERNEL, _gate_kernels),
    Change("share kernel registration", OP_KERNEL, _share_registration),
    Change(PER_SOURCE_TYPES, TYPE_OVERRIDES, _take_overrides_from_macro),
    Change(DISPATCH, dispatch.HEADER, dispatch.static_fields),
    Change("share message formatting", "include/onnxruntime/core/common/make_string.h", _share_formatting),
    Change("share failure paths", "include/onnxruntime/core/common/common.h", _appending("checks.h", *_CHECKS)),
    Change("share status clean-up", "include/onnxruntime/core/common/status.h", _inline_success),
    Change("share log set-up", "include/onnxruntime/core/common/logging/logging.h", _appending("logging.h", *_LOGS)),
)


def write_overlay(root: Path, folder: Path) -> Overlay:
    changed: dict[Path, str] = {}
    outcomes = {}
    for change in CHANGES:
        path = root / change.file
        before = changed.get(path) or (path.read_text(encoding="utf-8") if path.exists() else "")
        after = change.edit(before)
        outcomes[change.purpose] = "applied" if after != before else f"skipped: {change.file} is not as expected"
        if after != before:
            changed[path] = after
    folder = folder / f"overlay-{key_of(list(changed.items()))}"

    def fill(_: Path) -> None:
        roots = []
        for path, text in changed.items():
            files.write_text(folder / path.relative_to(root), text)
            roots.append({"type": "file", "name": str(path), "external-contents": str(folder / path.relative_to(root))})
        mapping = {"version": 0, "use-external-names": False, "roots": roots}
        files.write_text(folder / "vfs.json", json.dumps(mapping, ensure_ascii=False))

    return Overlay(("-ivfsoverlay", str(seals.ensure_folder(folder, fill) / "vfs.json")), outcomes)
