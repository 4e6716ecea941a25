"""Leaving out the modes of kernels that no model uses.

A node that needs one is refused as its model loads. Each cut also leaves an error in the place of the code, so no
combination of applied and skipped edits gives wrong outputs.
"""

import re
from collections.abc import Callable, Collection
from functools import cache

from ortsmith.plan.operators import modes
from ortsmith.plan.operators.parse import parse_operators
from ortsmith.plan.operators.required import ONNX, Mode, RequiredOperators
from ortsmith.plan.requirement import OPERATORS, Requirement
from ortsmith.runtime.edits import dispatch
from ortsmith.runtime.edits.edit import Edit, replaced, snippet

CPU = "onnxruntime/core/providers/cpu"
REFUSE = 'return ORT_MAKE_STATUS(ONNXRUNTIME, NOT_IMPLEMENTED, "This runtime was built without that mode.");'


def required_by(requirement: Requirement) -> RequiredOperators:
    return _parsed(requirement.operators)


@cache
def _parsed(operators: str) -> RequiredOperators:
    return parse_operators(operators, OPERATORS)


def _refuse_at_load(source: str, requirement: Requirement) -> str | None:
    required = required_by(requirement)
    table = "".join(
        "".join(f'"{field}\\0"' for field in (mode.name, "" if domain == ONNX else domain, name, *setting))
        for mode in sorted(required.unused)
        for domain, name in mode.operators
        if (domain, name) in required.names
        for setting in mode.settings
    )
    registered = "ret.st = RegisterCPUKernels(*ret.kernel_registry);"
    refusing = f"{registered} void RefuseAbsentModes(KernelRegistry&); RefuseAbsentModes(*ret.kernel_registry);"
    changed = replaced(source, {registered: refusing})
    return changed and changed + snippet("modes.h").replace("ORTSMITH_ABSENT", table)


def _match_runs(source: str, _: Collection[Mode]) -> str | None:
    tables = f'info.GetAttrsOrDefault<std::string>("{modes.PATTERNS}")'
    changes = {
        '#include "re2/re2.h"': "namespace re2 = ortsmith::runs;",
        "<re2::RE2>(sep, options)": f"<re2::RE2>({tables}, separators_.size())",
        "<re2::RE2>(tokenexp, options)": f"<re2::RE2>({tables}, 0)",
    }
    changed = replaced(source, changes)
    return changed and f"{snippet('runs.h')}#line 1\n{changed}"


def _known_false(member: str) -> str:
    """A local constant hides the member from the rest of its function."""
    return f"if (this->{member}) {REFUSE} constexpr bool {member} = false; "


def _cut_resize(source: str, unused: Collection[Mode]) -> str | None:
    cases = {modes.NEAREST: "NN", modes.LINEAR: "LINEAR", modes.CUBIC: "CUBIC"}
    flags = {modes.ANTIALIAS: "antialias_", modes.CROP: "use_extrapolation_"}
    labels = [f"case UpsampleMode::{case}:" for mode, case in cases.items() if mode in unused]
    known = "".join(_known_false(flag) for mode, flag in flags.items() if mode in unused)
    changes = {label: f"{label} {REFUSE}" for label in labels} | {"switch (mode_) {": known + "switch (mode_) {"}
    changed = replaced(source, changes)
    # A kernel has one element type, so only those of 8 bits can reach the integer code.
    return changed and re.sub(r"Y->GetElementType\(\) == \S+_U?INT8\b", r"(is_8bit_v<T> && \g<0>)", changed)


def _cut_pad(source: str, unused: Collection[Mode]) -> str | None:
    """The compiler drops each branch that these tests rule out."""
    cases = {modes.CONSTANT: "Constant", modes.EDGE: "Edge", modes.REFLECT: "Reflect", modes.WRAP: "Wrap"}
    before, counters, loops = source.partition("ExtentAxisCounters input_counters(")
    tests = " || ".join(f"mode == Mode::{case}" for mode, case in cases.items() if mode in unused)
    # Reflect and Wrap share a loop, which chooses between them at each step.
    if modes.REFLECT in unused or modes.WRAP in unused:
        loops = loops.replace("mode == Mode::Reflect", "true" if modes.WRAP in unused else "false")
    changed = replaced(loops, {"switch (mode) {": f"if ({tests}) {REFUSE} switch (mode) {{"})
    return changed and before + counters + changed


def _cut_quantization(source: str, unused: Collection[Mode]) -> str | None:
    """A float16 node then takes the branch for types that it does not support."""
    changes: dict[str, str] = {}
    if modes.BLOCKS in unused:
        heads = (
            f"Status {name}Linear<T>::Compute(OpKernelContext* ctx) const {{" for name in ("Quantize", "Dequantize")
        )
        changes |= {head: f"{head} {_known_false('block_size_')}" for head in heads}
    if modes.HALF in unused:
        tests = ("x.IsDataType<MLFloat16>()", "to == ONNX_NAMESPACE::TensorProto::FLOAT16")
        changes |= {f"else if ({test})": "else if (false)" for test in tests}
    return replaced(source, changes)


def _cut_integer_products(source: str, unused: Collection[Mode]) -> str | None:
    """MLAS's plain C++ takes the place of the vector kernels, so this alone would only slow such a node down."""
    formats = {modes.SIGNED_INPUTS: "S8[SU]8", modes.UNSIGNED_WEIGHTS: "U8U8"}
    fields = "|".join(each for mode, each in formats.items() if mode in unused)
    changed, count = re.subn(rf"(this->Gemm(?:{fields})Dispatch = )&\w+;", r"\1&MlasGemmQuantDispatchDefault;", source)
    return changed if count else None


def _cut_softmax(source: str, _: Requirement) -> str | None:
    """Only that branch calls Transpose's code."""
    changes = {
        "bool is_transpose_required = false;": "constexpr bool is_transpose_required = false;",
        "is_transpose_required = true;": REFUSE,
    }
    return replaced(source, changes)


def _never_transposes(_: str, requirement: Requirement) -> bool:
    """Before opset 13 it flattens its input, whatever the axis."""
    required = required_by(requirement)
    opsets = [each.opset for each in required if (each.domain, each.name) in modes.INNER_AXIS.operators]
    return bool(opsets) and (max(opsets) < 13 or modes.INNER_AXIS in required.unused)


def _cut_int4(source: str, _: Collection[Mode]) -> str | None:
    changed, count = re.subn(r"if \(input\.IsDataType<U?Int4x2>\(\)\) \{", rf"\g<0> {REFUSE}", source)
    return changed if count else None


def _cut_conv(source: str, _: Collection[Mode]) -> str | None:
    test = "  if (kernel_rank >= 1 && kernel_rank <= 3) {"
    return replaced(source, {test: f"  if (kernel_rank < 1 || kernel_rank > 2) {REFUSE} if (true) {{"})


def _cut_max_pool(source: str, _: Collection[Mode]) -> str | None:
    """MLAS takes the other float nodes."""
    to_mlas = "!need_dilation) {\n      return PoolBase::Compute(context, MlasMaximumPooling);\n    }"
    return replaced(source, {to_mlas: f"{to_mlas} {REFUSE}"})


def _cut_volume_pool(source: str, _: Collection[Mode]) -> str | None:
    """Global pooling has one kernel for every rank."""
    call = "#ifdef BUILD_MLAS_NO_ONNXRUNTIME\n    MLAS_UNREFERENCED_PARAMETER(ThreadPool);"
    checked = replaced(
        source, {f"\n{call}": f'if (!PoolKernelRoutine) MLAS_THROW_EX(std::runtime_error, "no 3D pooling");\n{call}'}
    )
    return checked and re.sub(r"MlasPool3D(Vector)?Kernel<MLAS_\w+>,", "nullptr,", checked)


def _cut(purpose: str, file: str, own: Collection[Mode], change: Callable[[str, frozenset[Mode]], str | None]) -> Edit:
    return Edit(
        purpose,
        file,
        lambda text, requirement: change(text, required_by(requirement).unused),
        concerns=lambda _, requirement: not required_by(requirement).unused.isdisjoint(own),
    )


REFUSAL = Edit(
    "refuse unused modes at load",
    f"{CPU}/cpu_execution_provider.cc",
    _refuse_at_load,
    concerns=lambda _, requirement: any(mode.settings for mode in required_by(requirement).unused),
)
_PAD = (modes.CONSTANT, modes.EDGE, modes.REFLECT, modes.WRAP)
UNUSED_MODES = (
    REFUSAL,
    _cut("tokenize without RE2", "onnxruntime/contrib_ops/cpu/tokenizer.cc", [modes.RE2], _match_runs),
    _cut("drop unused modes of Resize", f"{CPU}/tensor/upsample.cc", modes.modes_of(ONNX, "Resize"), _cut_resize),
    _cut("drop unused modes of Pad", f"{CPU}/tensor/pad.cc", _PAD, _cut_pad),
    _cut(
        "drop unused modes of quantization",
        f"{CPU}/quantization/quantize_linear.cc",
        [modes.BLOCKS, modes.HALF],
        _cut_quantization,
    ),
    _cut(
        "drop unused 8-bit product kernels",
        dispatch.SOURCE,
        [modes.SIGNED_INPUTS, modes.UNSIGNED_WEIGHTS],
        _cut_integer_products,
    ),
    Edit("drop the transposes of Softmax", f"{CPU}/math/softmax.cc", _cut_softmax, concerns=_never_transposes),
    _cut("drop 3D convolutions", f"{CPU}/nn/conv.cc", [modes.VOLUME_CONV], _cut_conv),
    _cut("drop 3D pooling", "onnxruntime/core/mlas/lib/pooling.cpp", [modes.VOLUME_POOL], _cut_volume_pool),
    _cut("drop the indices and dilations of MaxPool", f"{CPU}/nn/pool.cc", [modes.INDICES], _cut_max_pool),
    _cut("drop the int4 code of Transpose", f"{CPU}/tensor/transpose.cc", [modes.INT4], _cut_int4),
)
