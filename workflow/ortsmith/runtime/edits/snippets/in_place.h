#include <cstdint>
#include <string_view>

static uint8_t* LineStart(uint8_t* bytes) { return bytes + -reinterpret_cast<uintptr_t>(bytes) % 64; }

template <class Model>
static bool Imports(const Model& model, std::string_view domain) {
  for (unsigned number = 0; model.opset_import() && number < model.opset_import()->size(); ++number) {
    const auto* name = model.opset_import()->Get(number)->domain();
    if (name && name->c_str() == domain) return true;
  }
  return false;
}
