"""After 1.21, Python's bindings use what minimal builds hide. Each such use gets a stand-in, or raises an error."""

import re
from pathlib import Path

from ortsmith.base import seals
from ortsmith.base.keys import key_of
from ortsmith.runtime.edits.edit import read_source, write_source

# By the text that needs them. `import onnxruntime` wants the classes, though nothing can make an instance.
# Under names of our own, they cannot clash in a release that shows its own.
_STAND_INS = {
    "py::class_<OrtExternalInitializerInfo": '#include "core/graph/abi_graph_types.h"\n',
    "PyEpSelectionDelegate delegate_fn": "#define PyEpSelectionDelegate pybind11::object\n",
    "py::class_<OrtEpAssignedNode>": """\
struct OrtsmithNode { std::string name, domain, op_type; };
struct OrtsmithSubgraph { std::string ep_name; std::vector<const OrtsmithNode*> nodes; };
#define OrtEpAssignedNode OrtsmithNode
#define OrtEpAssignedSubgraph OrtsmithSubgraph
""",
}
_HIDDEN_CALL = re.compile(
    r"(?:return |OrtPybindThrowIfError\()"
    r"(?:GetEnv\(\)\.Get(?:SortedOrtHardwareDevices|HardwareDeviceEp\w+)|InitializeSessionEpsFromSessionOptions)\(.*;"
)
# Their constructors only throw, and pybind11 wants a type to be returned.
_CONSTRUCTOR = re.compile(
    r"py::class_<(OrtExternalInitializerInfo|PyModelCompiler)\b.*?py::init\(.*?#else\n.*?ORT_THROW\([^\n]*\);",
    re.DOTALL,
)
# Every session asks for these as it loads. Null is how a full build says that an input has no such device.
_INPUT_DEVICES = "session.GetEpDeviceForInputs()"
_NO_DEVICES = "std::vector<Ort::ConstEpDevice>(session.GetInputCount(), Ort::ConstEpDevice{nullptr})"


def mend(source: str) -> str:
    source = _CONSTRUCTOR.sub(r"\g<0> return static_cast<\1*>(nullptr);", source).replace(_INPUT_DEVICES, _NO_DEVICES)
    source = _HIDDEN_CALL.sub('ORT_THROW("A minimal build does not choose among devices and providers.");', source)
    if stand_ins := "".join(text for use, text in _STAND_INS.items() if use in source):
        head, namespace, rest = source.partition("\nnamespace onnxruntime {")
        line = head.count("\n") + 1
        source = f"{head}\n{stand_ins}#line {line}\n{namespace}{rest}"
    return source


def mended(path: Path, folder: Path) -> Path:
    """The source itself, or a copy under `folder` if it needs mending."""
    pristine = read_source(path)
    if (text := mend(pristine)) == pristine:
        return path
    copy = seals.ensure_folder(folder / f"bindings-{key_of(text)}", lambda empty: write_source(empty / path.name, text))
    return copy / path.name
