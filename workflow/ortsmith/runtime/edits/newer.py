"""Leaving out what releases after 1.21 add to a minimal build, where it has no use.

Where that rests on more than a build flag, an error takes the code's place, so a caller that gets there is refused.
"""

import re
from collections.abc import Callable

from ortsmith.plan.requirement import Requirement
from ortsmith.runtime.edits.edit import Edit, blanked, plain, snippet

# Only plug-in providers, the model editor and the list of devices hand these out.
_UNOBTAINABLE = ("OrtGraph", "OrtNode", "OrtValueInfo", "OrtEpDevice", "OrtDeviceEpIncompatibilityDetails")
_API_FUNCTION = re.compile(r"^ORT_API_STATUS_IMPL\(OrtApis::\w+,\s*(?:_\w+_ )?(?:const )?(\w+)\*[^{};]*\{", re.M)
_REFUSAL = 'CreateStatus(ORT_NOT_IMPLEMENTED, "This function is not in a minimal build.")'
# Functions that differ only in such a text are folded once it is the same.
_OWN_REFUSAL = re.compile(r'CreateStatus\(ORT_NOT_IMPLEMENTED,\s*"[^"\n]* in (?:a )?minimal build\.?"\)')
_LOOK_UP = re.compile(r"OrtApis::GetExperimentalFunction,[^{};]*\{")

_REPORTER = re.compile(r"^void InferenceSession::(?:LogSessionCreationTelemetry|PopulateEpDeviceInfo)\([^{};]*\{", re.M)
_RUN_COUNTS = re.compile(r"if \(telemetry_\.total_runs_since_last_ > 0\)|(?<=// time to send telemetry\?\n) +(?=\{)")

_FILE_ACCESS = re.compile(
    r"std::uintmax_t file_length = std::filesystem::file_size\(|return utils::ValidateExternalDataPath\("
)
_NO_FILES = 'return ORT_MAKE_STATUS(ONNXRUNTIME, NOT_IMPLEMENTED, "A minimal build reads no external weights."); '
_FILE_TEST = re.compile(r"std::filesystem::is_(?:regular_file|directory)\(model_path, ec\)")


def refuse_plug_in_functions(source: str, requirement: Requirement) -> str | None:
    """Those whose first argument is an object that this build cannot make."""
    types = _UNOBTAINABLE if requirement.features.custom_ops else (*_UNOBTAINABLE, "OrtOpAttr")
    refusing = _API_FUNCTION.sub(lambda head: head[0] + f" return OrtApis::{_REFUSAL};" * (head[1] in types), source)
    return _OWN_REFUSAL.sub(lambda own: blanked(own[0], _REFUSAL), refusing) if refusing != source else None


def _gather_no_telemetry(source: str) -> str:
    """Every build has telemetry off, so these figures went to functions that do nothing."""
    return _RUN_COUNTS.sub("if (false) ", _REPORTER.sub(r"\g<0> return;", source))


def _refuse_external_weights(source: str) -> str:
    """An `.ort` file cannot name another file. Weights that lie in memory take the branches before these."""
    return _FILE_TEST.sub("false", _FILE_ACCESS.sub(lambda access: _NO_FILES + access[0], source))


def _if_minimal_with(mark: str) -> Callable[[str, Requirement], bool]:
    return lambda source, requirement: not requirement.features.full and mark in source


NEWER = (
    Edit(
        "drop the C API of plug-in providers",
        "onnxruntime/core/session/onnxruntime_c_api.cc",
        refuse_plug_in_functions,
        concerns=_if_minimal_with("OrtValueInfo"),
    ),
    Edit(
        "drop the checks of external weights' paths",
        "onnxruntime/core/framework/tensorprotoutils.cc",
        plain(_refuse_external_weights),
        concerns=_if_minimal_with("ValidateExternalDataPath"),
    ),
    # They serve model packages and compiled models. Null is how every release says that it lacks one.
    Edit(
        "drop the experimental C API",
        "onnxruntime/core/session/experimental_c_api.cc",
        plain(lambda source: _LOOK_UP.sub(r"\g<0> return nullptr;", source)),
        concerns=_if_minimal_with("GetExperimentalFunction"),
    ),
    Edit(
        "gather nothing for telemetry",
        "onnxruntime/core/session/inference_session.cc",
        plain(_gather_no_telemetry),
        concerns=_if_minimal_with("PopulateEpDeviceInfo"),
    ),
    # With one for every exception among them, the handlers can be shared and behave the same.
    Edit(
        "share the C API's handlers",
        "onnxruntime/core/framework/error_code_helper.h",
        lambda header, _: header + snippet("caught.h") if "#define API_IMPL_BEGIN try {" in header else None,
        concerns=lambda header, _: "catch (...)" in header,
    ),
    # It only words the error better, and opening a folder fails all the same.
    Edit(
        "drop the test for a model package",
        "onnxruntime/core/session/utils.cc",
        plain(lambda source: _FILE_TEST.sub("false", source)),
        concerns=_if_minimal_with("is_directory(model_path"),
    ),
)
