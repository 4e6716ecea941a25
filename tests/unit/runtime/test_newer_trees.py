"""What is changed only in releases after 1.21."""

import os

import pytest

from ortsmith.base import files
from ortsmith.plan.requirement import Features, Requirement
from ortsmith.runtime.edits.edit import apply_edits
from ortsmith.runtime.edits.newer import NEWER
from ortsmith.runtime.fast.generated import generate

API, WEIGHTS, EXPERIMENTAL, SESSION, HANDLERS, LOADING = (edit.file for edit in NEWER)
FUNCTIONS = """\
ORT_API_STATUS_IMPL(OrtApis::OfValue, _In_ const OrtValueInfo* value,
                    _Out_writes_(count) int* out, size_t count) { value->Use(); }
ORT_API_STATUS_IMPL(OrtApis::OfAttribute, _In_ const OrtOpAttr* attribute) { attribute->Use(); }
ORT_API_STATUS_IMPL(OrtApis::OfSession, _In_ OrtSession* session, const OrtGraph* optional) { session->Use(); }
ORT_API_STATUS_IMPL(OrtApis::Declared, _In_ const OrtNode* node);
int Other(const OrtGraph* graph) { return 0; }
"""
READER = """\
if (in_memory) return Status::OK();
std::uintmax_t file_length = std::filesystem::file_size(name);
return utils::ValidateExternalDataPath(model_path, name);
"""


def edited(root, file, text, **features):
    files.write_text(root / file, text)
    after = apply_edits(NEWER, root, Requirement(operators="", features=Features(**features))).texts.get(file)
    assert after is None or after.count("\n") == text.count("\n")
    return after


@pytest.mark.parametrize(("custom_ops", "refused"), [(False, ["value", "attribute"]), (True, ["value"])])
def test_only_functions_of_objects_that_cannot_exist_are_refused(tmp_path, custom_ops, refused):
    lines = edited(tmp_path, API, FUNCTIONS, custom_ops=custom_ops).splitlines()
    rests = [line.partition('minimal build.");')[2] for line in lines if "{ return OrtApis::CreateStatus(" in line]
    assert rests == [f" {name}->Use(); }}" for name in refused]


def test_weights_in_a_file_are_refused_and_those_in_memory_are_not(tmp_path):
    first, *others = edited(tmp_path, WEIGHTS, READER).splitlines()
    assert first == READER.splitlines()[0]
    assert [line.startswith("return ORT_MAKE_STATUS(ONNXRUNTIME, NOT_IMPLEMENTED") for line in others] == [True, True]


def test_functions_that_already_refuse_get_one_text(tmp_path):
    refusals = ['ORT_NOT_IMPLEMENTED,\n"A is not in a minimal build."', 'ORT_FAIL, "B fails in a minimal build."']
    after = edited(tmp_path, API, FUNCTIONS + "".join(f"CreateStatus({each});" for each in refusals))
    assert [each in after for each in refusals] == [False, True]


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        (EXPERIMENTAL, "API(F, OrtApis::GetExperimentalFunction, char* n) { Find(n); }", "{ return nullptr; Find"),
        (SESSION, "void InferenceSession::PopulateEpDeviceInfo(Graph& g) { Count(g); }", "{ return; Count"),
        (SESSION, "PopulateEpDeviceInfo(g);\n// time to send telemetry?\n  { Send(); }", "\nif (false) { Send"),
        (LOADING, "if (std::filesystem::is_directory(model_path, ec) && !ec)", "if (false && !ec)"),
    ],
)
def test_code_without_a_use_is_bypassed(tmp_path, file, text, expected):
    assert expected in edited(tmp_path, file, text)


@pytest.mark.parametrize(("file", "text"), [(API, FUNCTIONS), (WEIGHTS, READER)])
def test_a_full_build_keeps_everything(tmp_path, file, text):
    assert edited(tmp_path, file, text, full=True, extended=True) is None


def test_handlers_are_shared_only_where_they_catch_everything(tmp_path):
    requirement, begin = Requirement(operators="", features=Features()), "#define API_IMPL_BEGIN try {\n"
    for caught, is_shared in (("std::exception&", False), ("...", True)):
        files.write_text(tmp_path / HANDLERS, f"{begin}#define API_IMPL_END }} catch ({caught}) {{}}\n")
        header = apply_edits(NEWER, tmp_path, requirement).texts.get(HANDLERS, "")
        assert ("#undef API_IMPL_END" in header) == is_shared


def test_an_older_tree_reports_none_of_these_edits(tmp_path):
    files.write_text(tmp_path / API, "ORT_API_STATUS_IMPL(OrtApis::OfSession, OrtSession* session) {}")
    assert apply_edits(NEWER, tmp_path, Requirement(operators="", features=Features())).outcomes == {}


def test_a_source_is_generated_after_its_inputs_and_without_its_targets_libraries(tmp_path):
    inputs = {"out/source": "    proto\n    | script\n    || library.a\n", "proto": "    || library.a\n"}
    commands = {"out/source": "cat proto script > out/source", "proto": "printf a > proto"}

    def ninja(_, tool, *arguments):
        name = arguments[-1]
        return f"{name}:\n  input: X\n{inputs[name]}  outputs:\n    user.o\n" if tool == "query" else commands[name]

    (tmp_path / "script").write_text("b")
    generate(["out/source"], tmp_path, ninja, os.environ)
    assert (tmp_path / "out/source").read_text() == "ab"
