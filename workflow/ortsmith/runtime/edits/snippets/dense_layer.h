#include "core/graph/graph.h"

// XNNPACK's kernel multiplies rows of A, as they lie, by B, and adds one bias to each column.
static bool IsDenseLayer(const onnxruntime::Node& gemm) {
  const auto is_set = [&](const char* name) {
    const auto found = gemm.GetAttributes().find(name);
    return found != gemm.GetAttributes().end() && found->second.i() != 0;
  };
  const auto inputs = gemm.InputDefs();
  if (is_set("transA") || inputs.size() != 3 || !inputs[2]->Exists()) return false;
  const auto *a = inputs[0]->Shape(), *b = inputs[1]->Shape(), *c = inputs[2]->Shape();
  if (!a || !b || !c || a->dim_size() != 2 || b->dim_size() != 2) return false;
  if (b->dim(0).dim_value() < 1 || b->dim(1).dim_value() < 1) return false;
  const bool is_row = c->dim_size() == 1 || (c->dim_size() == 2 && c->dim(0).dim_value() == 1);
  return is_row && c->dim(c->dim_size() - 1).dim_value() == b->dim(is_set("transB") ? 0 : 1).dim_value();
}
