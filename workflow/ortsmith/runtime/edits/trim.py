"""What `build.trim` takes out."""

import re
from collections.abc import Collection

from ortsmith.config.build import Trim
from ortsmith.runtime.edits.edit import Edit, plain, replacing, snippet
from ortsmith.runtime.edits.unreached import FRAMEWORK, SESSION

C_API = "onnxruntime/core/session/onnxruntime_c_api.cc"
_ENTRY = re.compile(r"^( +)&OrtApis::(\w+),", re.MULTILINE)


def _refusing(condition: str, part: Trim) -> str:
    """For Python's bindings, which set options without the C API."""
    return f'ORT_ENFORCE(!({condition}), "build.trim has {part}"); if (false) {{'


def _with_codes(header: str) -> str:
    return header + snippet("codes.h") if "ORTSMITH_REFUSE" in header else header


_PARALLEL = "session_options_.execution_mode == ExecutionMode::ORT_PARALLEL"
_PROFILING = "session_options_.enable_profiling"
_PATTERN_TEST = r"(?<=if \()(?:session_state\.GetEnableMemoryPattern\(\)|mem_patterns_ &&|planner_\.has_value)"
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
    "memory_patterns": (
        Edit(
            "trim the use of memory patterns",
            f"{FRAMEWORK}/execution_frame.cc",
            replacing((_PATTERN_TEST, r"false && \g<0>")),
        ),
        Edit(
            "trim the planning of memory patterns",
            f"{FRAMEWORK}/execution_frame.h",
            replacing((r"return planner_\.has_value\(\);", "return false;")),
        ),
        Edit(
            "trim the choice of memory patterns",
            SESSION,
            replacing((r"(?m)^( +)(ResolveMemoryPatternFlags\(\*session_state_\);)", r"\1if (false) \2")),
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

# The core's side of a feature goes once every function that switches it on has gone.
_BEHIND_FUNCTIONS = {
    ("CreateSessionWithPrepackedWeightsContainer", "CreateSessionFromArrayWithPrepackedWeightsContainer"): Edit(
        "trim the sharing of packed weights",
        f"{FRAMEWORK}/session_state.cc",
        replacing((r"(?<=_for_shared_initializers = )\(prepacked_weights_container_ != nullptr\)", "false")),
    ),
    ("RunOptionsAddActiveLoraAdapter",): Edit(
        "trim adapters", C_API, replacing((r"!run_options->active_adapters\.empty\(\)", "false"))
    ),
}


def trimming(parts: Collection[Trim], functions: Collection[str]) -> list[Edit]:
    def stub(source: str) -> str:
        stubbed = _ENTRY.sub(lambda entry: f"{entry[1]}&Trimmed," if entry[2] in functions else entry[0], source)
        return f"{snippet('trimmed.h')}#line 1\n{stubbed}" if stubbed != source else source

    table = Edit("trim the C API", C_API, plain(stub))
    behind = [edit for names, edit in _BEHIND_FUNCTIONS.items() if set(names) <= set(functions)]
    return [*behind, *(edit for part in parts for edit in EDITS[part]), *([table] if functions else [])]
