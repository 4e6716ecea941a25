"""Dropping the reading of weights from other files, which an `.ort` file has no way to name."""

from ortsmith.plan.requirement import Requirement
from ortsmith.runtime.edits.edit import Edit, replacing

_IN_MEMORY = "onnxruntime::utils::kTensorProtoMemoryAddressTag"
_REFUSAL = f'ORT_RETURN_IF(location != {_IN_MEMORY}, "A minimal build reads no external weights.");'


def _concerns(source: str, requirement: Requirement) -> bool:
    """Later releases have two such tags, and an edit of their own."""
    features = requirement.features
    return f"location == {_IN_MEMORY}" in source and not features.full and not features.training


WEIGHT_FILES = Edit(
    "drop the reading of external weights",
    "onnxruntime/core/framework/tensorprotoutils.cc",
    replacing(
        # Every reader asks this function for the location, so the changes below are in code that it never reaches.
        (rf"external_file_path = location == {_IN_MEMORY} \?.*\n.*;", rf"{_REFUSAL}\nexternal_file_path = location;"),
        (rf"if \(external_data_file_path == {_IN_MEMORY}\)", "if (true)"),
        (r"if \(prepacked_infos != nullptr &&", "if (false &&"),
        (r"model_path\.parent_path\(\)", "model_path"),
        (r"if \(!model_path\.empty\(\)\)(?= \{\s+ORT_RETURN_IF_ERROR\(GetDirName)", "if (false)"),
    ),
    concerns=_concerns,
)
