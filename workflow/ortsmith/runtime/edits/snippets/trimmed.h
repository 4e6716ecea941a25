#include "core/session/ort_apis.h"

template <typename... Arguments>
static OrtStatus* ORT_API_CALL Trimmed(Arguments...) noexcept {
  return OrtApis::CreateStatus(ORT_NOT_IMPLEMENTED, "build.trim left this function out: see build.keep_functions");
}
