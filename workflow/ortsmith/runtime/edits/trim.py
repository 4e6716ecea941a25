"""What `build.trim` takes out."""

import re
from collections.abc import Collection

from ortsmith.config.build import Trim
from ortsmith.runtime.edits.edit import Edit, plain, replacing, snippet

SESSION = "onnxruntime/core/session/inference_session.cc"
_ENTRY = re.compile(r"^( +)&OrtApis::(\w+),", re.MULTILINE)


def _refusing(condition: str, part: Trim) -> str:
    """For Python's bindings, which set options without the C API."""
    return f'ORT_ENFORCE(!({condition}), "build.trim has {part}"); if (false) {{'


def _with_codes(header: str) -> str:
    return header + snippet("codes.h") if "ORTSMITH_REFUSE" in header else header


_PARALLEL = "session_options_.execution_mode == ExecutionMode::ORT_PARALLEL"
_PROFILING = "session_options_.enable_profiling"
_LOG_FILTER = r"return \(severity >= min_severity_ &&.*"
EDITS: dict[Trim, tuple[Edit, ...]] = {
    "api": (),
    "logging": (
        Edit(
            "trim logging",
            "include/onnxruntime/core/common/logging/logging.h",
            replacing((_LOG_FILTER, "return false;"), (r"logging_manager_->Log\(id_, message\);", "")),
        ),
    ),
    "messages": (Edit("trim messages to codes", "include/onnxruntime/core/common/common.h", plain(_with_codes)),),
    "parallel": (
        Edit(
            "refuse parallel execution",
            "onnxruntime/core/session/abi_session_options.cc",
            replacing(
                (
                    r"( +)case ORT_SEQUENTIAL:\n +case ORT_PARALLEL:",
                    r"\1case ORT_PARALLEL: "
                    'return OrtApis::CreateStatus(ORT_NOT_IMPLEMENTED, "build.trim has parallel");'
                    r"\n\1case ORT_SEQUENTIAL:",
                )
            ),
        ),
        Edit(
            "trim parallel execution",
            SESSION,
            replacing((re.escape(f"if ({_PARALLEL}) {{"), _refusing(_PARALLEL, "parallel"))),
        ),
    ),
    "profiling": (
        Edit(
            "trim profiled events",
            "onnxruntime/core/common/profiler.h",
            replacing(("return enabled_;", "return false;")),
        ),
        Edit(
            "trim profiling",
            SESSION,
            replacing(
                (rf"if \({_PROFILING}\) \{{(?=\s+StartProfiling)", _refusing(_PROFILING, "profiling")),
                (rf"if \({_PROFILING}\)", "if (false)"),
            ),
        ),
    ),
}


def trimming(parts: Collection[Trim], functions: Collection[str]) -> list[Edit]:
    def stub(source: str) -> str:
        stubbed = _ENTRY.sub(lambda entry: f"{entry[1]}&Trimmed," if entry[2] in functions else entry[0], source)
        return f"{snippet('trimmed.h')}#line 1\n{stubbed}" if stubbed != source else source

    table = Edit("trim the C API", "onnxruntime/core/session/onnxruntime_c_api.cc", plain(stub))
    return [*(edit for part in parts for edit in EDITS[part]), *([table] if functions else [])]
