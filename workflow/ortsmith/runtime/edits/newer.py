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


def _refuse_files(source: str) -> str:
    """An `.ort` file cannot name another file. Weights that lie in memory take the branches before these."""
    return _test_no_path(_FILE_ACCESS.sub(lambda access: _NO_FILES + access[0], source))


def _find_nothing(source: str) -> str:
    """The functions serve model packages and compiled models. Null is how every release says that it lacks one."""
    return _LOOK_UP.sub(r"\g<0> return nullptr;", source)


def _test_no_path(source: str) -> str:
    """The answer only words an error better, or places external weights."""
    return _FILE_TEST.sub("false", source)


def _minimal(purpose: str, file: str, mark: str, change: Callable[[str, Requirement], str | None]) -> Edit:
    """Only newer trees have `mark` in that file."""

    def concerns(source: str, requirement: Requirement) -> bool:
        return not requirement.features.full and mark in source

    return Edit(f"drop {purpose}", f"onnxruntime/core/{file}.cc", change, concerns=concerns)


NEWER = (
    _minimal("the C API of plug-in providers", "session/onnxruntime_c_api", "OrtValueInfo", refuse_plug_in_functions),
    _minimal("external weights", "framework/tensorprotoutils", "ValidateExternalDataPath", plain(_refuse_files)),
    _minimal("the experimental C API", "session/experimental_c_api", "GetExperimentalFunction", plain(_find_nothing)),
    _minimal("telemetry's figures", "session/inference_session", "PopulateEpDeviceInfo", plain(_gather_no_telemetry)),
    # With one for every exception among them, the handlers can be shared and behave the same.
    Edit(
        "share the C API's handlers",
        "onnxruntime/core/framework/error_code_helper.h",
        lambda header, _: header + snippet("caught.h") if "#define API_IMPL_BEGIN try {" in header else None,
        concerns=lambda header, _: "catch (...)" in header,
    ),
    _minimal("the test for a model package", "session/utils", "is_directory(model_path", plain(_test_no_path)),
)
