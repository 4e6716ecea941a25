"""Dropping what the core does for other devices, for training and for telemetry, in a build that has none of them."""

from ortsmith.plan.requirement import Requirement
from ortsmith.runtime.edits.edit import Edit, replacing

FRAMEWORK = "onnxruntime/core/framework"
SESSION = "onnxruntime/core/session/inference_session.cc"
_NO_DEVICES = '"This runtime has no provider for another device."'


def _only_infers(_: str, requirement: Requirement) -> bool:
    return not requirement.features.full and not requirement.features.training


def _only_on_cpu(source: str, requirement: Requirement) -> bool:
    return _only_infers(source, requirement) and not requirement.features.providers


UNREACHED = (
    Edit(
        "drop copies between devices",
        f"{FRAMEWORK}/utils.cc",
        replacing(
            (r"if \(cpu_only\)", f"ORT_RETURN_IF(!cpu_only, {_NO_DEVICES}); if (true)"),
            (r"if \(feeds_fetches_manager\.GetDeviceCopyChecks\(\)\.status == DeviceCopyCheck::NoCopy\)", "if (true)"),
            (
                r"if \(device_copy_checks\.status == DeviceCopyCheck::NoCopy\)",
                f"ORT_RETURN_IF(device_copy_checks.status != DeviceCopyCheck::NoCopy, {_NO_DEVICES}); if (true)",
            ),
        ),
        concerns=_only_on_cpu,
    ),
    Edit(
        "drop the replay of captured graphs",
        SESSION,
        replacing(
            (r"cached_execution_provider_for_graph_replay_\.IsGraphCapture(Enabled|d)\(\w*\)", "false"),
            (r"!graph_annotation_str\.empty\(\)", "false"),
        ),
        concerns=_only_on_cpu,
    ),
    # Only training needs the weights in one block. Apart, each is freed once a kernel has packed it.
    Edit(
        "allocate each weight by itself",
        f"{FRAMEWORK}/tensor_allocator.cc",
        replacing((r"if \(enable_mem_pattern\)", "if (false)")),
        concerns=_only_infers,
    ),
    Edit(
        "keep weights out of the arena",
        f"{FRAMEWORK}/session_state_utils.cc",
        replacing((r"bool use_device_allocator_for_initializers =(?=\s+session_options)", r"\g<0> true ||")),
        concerns=_only_infers,
    ),
    Edit(
        "drop the reading of packed weights from files",
        f"{FRAMEWORK}/tensor_external_data_info.cc",
        replacing(
            (r'stringmap\.key\(\)\.find\("prepacked", 0\) == 0', "false"),
            (r"StringStringEntryProto stringmap = ", "const auto& stringmap = "),
        ),
        concerns=_only_infers,
    ),
    Edit(
        "drop the telemetry of sessions",
        SESSION,
        replacing(
            (r"(?m)^( +)(\w*env\.GetTelemetryProvider\(\)\.Log\w+\()", r"\1if (false) \2"),
            (r"= ModelHasFP16Inputs\(graph\)", "= false"),
        ),
        concerns=_only_infers,
    ),
)
