"""Using a model's weights where they lie in the session's copy of the file, which otherwise is copied twice more."""

from ortsmith.plan.operators.required import IN_PLACE
from ortsmith.plan.requirement import Requirement
from ortsmith.runtime.edits.edit import Edit, replaced, snippet

_HOLDER = "ort_format_model_bytes_data_holder_"
_CHANGES = {
    # The file's weights are aligned to cache lines, so its start must be too.
    "bytes_data_holder.resize(num_bytes);": "bytes_data_holder.resize(num_bytes + 64);",
    "bytes_data_holder.data()": "LineStart(bytes_data_holder.data())",
    f"{_HOLDER}.resize(model_data_len);": f"{_HOLDER}.resize(size_t(model_data_len) + 64);",
    f"{_HOLDER}.data()": f"LineStart({_HOLDER}.data())",
    f"{_HOLDER}.empty() &&": f'!{_HOLDER}.empty() ? Imports(*fbs_model, "{IN_PLACE}") :',
}


def _keep_bytes(source: str, _: Requirement) -> str | None:
    changed = replaced(source, _CHANGES)
    return changed and f"{snippet('in_place.h')}#line 1\n{changed}"


WEIGHTS_IN_PLACE = Edit(
    "use the weights in the file's bytes", "onnxruntime/core/session/inference_session.cc", _keep_bytes
)
