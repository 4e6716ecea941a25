from ortsmith.base import files
from ortsmith.formats.wheel.mending import mend, mended

BINDINGS = """\
#include <string>
namespace onnxruntime {
  py::class_<OrtEpAssignedNode> node(m, "OrtEpAssignedNode");
  return GetEnv().GetSortedOrtHardwareDevices();
  return GetEnv().GetLoggingManager();
  py::class_<PyModelCompiler>(m).def(py::init([] {
#if FULL
    return Make();
#else
    ORT_THROW("no");
#endif
  })).def("other", [] { ORT_THROW("nor this"); });
}
"""


def test_the_bindings_get_what_a_minimal_build_hides_and_keep_their_line_numbers():
    before, _, after = mend(BINDINGS).partition("#line 1\n")
    assert before.startswith("#include <string>\n")
    assert "#define OrtEpAssignedNode " in before
    assert "PyEpSelectionDelegate" not in before
    changed = [new for new, old in zip(after.splitlines()[1:], BINDINGS.splitlines()[1:], strict=True) if new != old]
    assert changed == [
        '  ORT_THROW("A minimal build does not choose among devices and providers.");',
        '    ORT_THROW("no"); return static_cast<PyModelCompiler*>(nullptr);',
    ]


def test_bindings_are_mended_in_a_copy_and_only_if_they_need_it(tmp_path):
    files.write_text(old := tmp_path / "tree/old.cc", "namespace onnxruntime {}\n")
    files.write_text(new := tmp_path / "tree/new.cc", BINDINGS)
    assert mended(old, tmp_path / "build") == old
    assert mended(new, tmp_path / "build").read_text() == mend(BINDINGS)
    assert new.read_text() == BINDINGS
