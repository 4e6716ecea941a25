// In place of the bindings for the documentation generator and the quantizer, which a minimal build cannot compile.
namespace pybind11 {
class module_;
}

namespace onnxruntime::python {

void addGlobalSchemaFunctions(pybind11::module_&) {}
void addOpSchemaSubmodule(pybind11::module_&) {}
void addOpKernelSubmodule(pybind11::module_&) {}
void CreateQuantPybindModule(pybind11::module_&) {}

}  // namespace onnxruntime::python
