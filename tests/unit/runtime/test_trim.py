import io

import pytest
from pydantic import ValidationError

from ortsmith.base import files
from ortsmith.base.errors import OrtsmithError
from ortsmith.cli.main import main
from ortsmith.config.build import BuildSettings
from ortsmith.config.targets import TARGETS
from ortsmith.plan.messages import LINES, MESSAGES, file_number
from ortsmith.plan.requirement import Features
from ortsmith.runtime.edits.c_api import trimmed_functions
from ortsmith.runtime.fast.messages import collect_messages
from ortsmith.tools.sources.tree import API

NAMES = ("Run", "RunAsync", "CreateIoBinding", "EnableProfiling", "KernelContext_GetInput")


@pytest.fixture
def tree(tmp_path):
    entries = "".join(f"  ORT_API2_STATUS({name}, int x);\n" for name in NAMES)
    header = f"struct OrtApi {{\n{entries}  void(ORT_API_CALL* ClearBoundInputs)(int x);\n}};\n"
    files.write_text(tmp_path / API / "onnxruntime_c_api.h", header)
    files.write_text(tmp_path / "java/src/main/native/session.c", "api->CreateIoBinding(1);")
    return tmp_path


def trimmed(tree, target="linux-x86_64", custom_ops=False, **build):
    return trimmed_functions(tree, BuildSettings(**build), TARGETS[target], Features(custom_ops=custom_ops))


def test_only_what_is_asked_for_is_trimmed(tree):
    assert trimmed(tree) == []
    assert trimmed(tree, trim="profiling") == ["EnableProfiling"]
    assert trimmed(tree, trim="api") == ["CreateIoBinding", "KernelContext_GetInput", "RunAsync"]


def test_bindings_custom_operators_and_the_user_keep_functions(tree):
    build = {"trim": "api", "formats": ["shared", "aar"], "keep_functions": "RunAsync, ClearBoundInputs"}
    assert trimmed(tree, "android-arm64-v8a", custom_ops=True, **build) == []
    assert trimmed(tree, **build) == ["CreateIoBinding", "KernelContext_GetInput"]


def test_a_misspelt_function_is_refused(tree):
    with pytest.raises(OrtsmithError, match=r"no `RunAsinc`.*RunAsync"):
        trimmed(tree, trim="all", keep_functions="RunAsinc")


@pytest.mark.parametrize("build", [{"trim": "all", "engine": "upstream"}, {"trim": "profiling", "providers": "nnapi"}])
def test_a_trim_that_cannot_work_is_refused(build):
    with pytest.raises(ValidationError, match="`trim`"):
        BuildSettings(**build)


def test_all_leaves_providers_their_profile():
    assert set(BuildSettings(trim="all").trimmed) - set(BuildSettings(trim="all", providers="nnapi").trimmed) == {
        "profiling"
    }


@pytest.fixture
def shipped(tmp_path):
    source = tmp_path / "tree/core/pad.cc"
    files.write_text(source, 'void f() {\n  ORT_ENFORCE(n > 0,\n      "Too few; need ", 1);\n}\n')
    collect_messages(tmp_path / "tree", [source]).write(tmp_path / MESSAGES)
    return str(tmp_path)


@pytest.mark.parametrize(("line", "typed"), [(2, "Failed: [E{:08x}]"), (3, "E{:08X}"), (3, " {:08x}\r\n")])
def test_a_code_is_decoded_however_it_is_pasted(shipped, capsys, monkeypatch, line, typed):
    text = typed.format(file_number("pad.cc") * LINES + line)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert main(["decode", shipped]) == main(["decode", shipped, text]) == 0
    assert capsys.readouterr().out.count('core/pad.cc:2: ORT_ENFORCE(n > 0, "Too few; need ", 1)\n') == 2


@pytest.mark.parametrize(
    ("folder", "text", "said"), [("", "[E00000001]", "not a code of"), ("", "no", "no code"), ("/tree", "x", MESSAGES)]
)
def test_what_cannot_be_decoded_is_said(shipped, capsys, folder, text, said):
    assert main(["decode", shipped + folder, text]) == 1
    assert said in capsys.readouterr().err
