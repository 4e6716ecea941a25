// One custom operator, `SoftClip` of the domain `com.example`: y = x / (1 + |x| / limit).
#define ORT_API_MANUAL_INIT  // the API comes from the runtime that loads this library
#include <cmath>
#include <memory>

#include "onnxruntime_lite_custom_op.h"

namespace {

struct SoftClip {
  SoftClip(const OrtApi*, const OrtKernelInfo* info) : limit(Ort::ConstKernelInfo(info).GetAttribute<float>("limit")) {}

  void Compute(const Ort::Custom::Tensor<float>& x, Ort::Custom::Tensor<float>& y) {
    const float* in = x.Data();
    float* out = y.Allocate(x.Shape());
    for (int64_t i = 0; i < x.NumberOfElement(); ++i) out[i] = in[i] / (1 + std::fabs(in[i]) / limit);
  }

  const float limit;
};

}  // namespace

extern "C" OrtStatus* RegisterCustomOps(OrtSessionOptions* options, const OrtApiBase* base) {
  Ort::InitApi(base->GetApi(ORT_API_VERSION));
  // Sessions refer to both for as long as they live.
  static const std::unique_ptr<Ort::Custom::OrtLiteCustomOp> operation(
      Ort::Custom::CreateLiteCustomOp<SoftClip>("SoftClip", "CPUExecutionProvider"));
  static const Ort::CustomOpDomain domain = [] {
    Ort::CustomOpDomain made("com.example");
    made.Add(operation.get());
    return made;
  }();
  return Ort::GetApi().AddCustomOpDomain(options, domain);
}
