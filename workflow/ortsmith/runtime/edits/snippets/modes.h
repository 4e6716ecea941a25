// Refuses a node that needs a mode which this build lacks. A kernel's constructor could only throw, or abort.
namespace onnxruntime {

// models/ort/ort_file.py finds the same in a file.
static std::string_view SettingOf(const Node& node, const char* key) {
  if (const size_t position = key[0] - '0'; position < 10) {
    const auto inputs = node.InputDefs();
    return position < inputs.size() && inputs[position]->Type() ? std::string_view(*inputs[position]->Type()) : "";
  }
  if (*key == '+') return node.OutputDefs().size() > 1 ? "other" : "";
  const auto found = node.GetAttributes().find(key + (*key == '#' || *key == '>'));
  if (found == node.GetAttributes().end()) return "";
  const auto& list = found->second.ints();
  if (*key == '#') return {&"0123"[std::min(list.size(), 3)], 1};
  if (*key == '>') return std::any_of(list.begin(), list.end(), [](int64_t each) { return each > 1; }) ? "other" : "";
  if (found->second.type() == ONNX_NAMESPACE::AttributeProto::STRING) return found->second.s();
  if (found->second.type() != ONNX_NAMESPACE::AttributeProto::INT) return "other";
  return found->second.i() == 0 ? "0" : found->second.i() == -1 ? "-1" : "other";
}

static Status Admit(const Node& node) {
  // One text, since each pointer would cost a relocation. An empty name ends it.
  const char* at = ORTSMITH_ABSENT;
  const auto next = [&at] { return std::exchange(at, at + strlen(at) + 1); };
  while (*at) {
    const char *mode = next(), *domain = next(), *name = next(), *key = next(), *value = next();
    if (node.OpType() == name && node.Domain() == domain && SettingOf(node, key) == value) {
      // ORT_MAKE_STATUS may be trimmed to a code, which could not name the mode.
      return Status(common::ONNXRUNTIME, common::NOT_IMPLEMENTED,
                    MakeString("This runtime was built without the mode ", mode, ". The node: ", node.Name()));
    }
  }
  return Status::OK();
}

void RefuseAbsentModes(KernelRegistry& registry) {
  for (auto& entry : const_cast<KernelCreateMap&>(registry.GetKernelCreateMap())) {
    KernelCreateFn& create = entry.second.kernel_create_func;
    create = [create](FuncManager& functions, const OpKernelInfo& info, std::unique_ptr<OpKernel>& out) {
      ORT_RETURN_IF_ERROR(Admit(info.node()));
      return create(functions, info, out);
    };
  }
}

}  // namespace onnxruntime
