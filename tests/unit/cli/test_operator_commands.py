"""`ortsmith operators` and `ortsmith check`."""

import pytest

from ortsmith.cli.main import main
from ortsmith.config.targets import TARGETS
from ortsmith.tools.environments import converter
from support.conversions import converted, floats, model, save
from support.shipments import make_shipment

FLOAT = '{"inputs": {"0": ["float"]}}'


@pytest.fixture
def ortsmith(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(converter, "activate", lambda cache, version: None)  # the tests' own wheel serves
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main([str(each) for each in arguments])
        return status, "".join(capsys.readouterr())

    return run


def unary(name, element="float"):
    return model(f"g ({element}[2] x) => ({element}[2] y) {{ y = {name}(x) }}")


@pytest.fixture
def shipped(tmp_path):
    shipment = make_shipment(tmp_path, target=TARGETS["linux-aarch64"])
    shipment.shipped.operators.write_text(f"ai.onnx;17;Abs{FLOAT}\n")
    shipment.ship()
    return shipment.shipped


def test_folders_ort_files_and_configs_are_combined(ortsmith, tmp_path):
    save(unary("Abs"), tmp_path / "my models" / "deep" / "a.onnx")
    (tmp_path / "my models" / "._a.onnx").write_bytes(b"\0\5")
    (tmp_path / "ops.txt").write_text("ai.onnx;13;Exp\n")
    inputs = ["my models", converted(tmp_path, unary("Neg")).files.ort("x86"), "ops.txt"]
    assert ortsmith("operators", *inputs) == (0, f"ai.onnx;13;Abs{FLOAT},Exp,Neg{FLOAT}\n")
    assert ortsmith("operators", *inputs, "--no-types", "-o", "out.config") == (0, "")
    assert (tmp_path / "out.config").read_text() == "ai.onnx;13;Abs,Exp,Neg\n"
    assert len(list((tmp_path / "my models").rglob("*"))) == 3


def test_comparing_lists_what_only_one_side_needs(ortsmith, tmp_path):
    save(unary("Abs", "double"), tmp_path / "a.onnx")
    (tmp_path / "b.config").write_text(f"ai.onnx;13;Abs{FLOAT},Exp\n")
    expected = "< double for input 0 of Abs\n> operator ai.onnx;13;Exp\n> float for input 0 of Abs\n"
    assert ortsmith("operators", "a.onnx", "--compare", "b.config") == (1, expected)
    assert ortsmith("operators", "a.onnx", "--compare", "a.onnx")[0] == 0


def test_bad_arguments_are_refused_and_lose_nothing(ortsmith, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "a.config").write_text("# notes\nai.onnx;13;Exp\n")
    whole = converted(tmp_path, unary("Neg")).files.ort("x86").read_bytes()
    (tmp_path / "cut.ort").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "text.ort").write_text("hello, world")
    for arguments, message in (
        (["absent.onnx"], "does not exist"),
        (["empty"], "holds no"),
        (["cut.ort"], "cut short"),
        (["text.ort"], "is not in"),
        (["a.config", "-o", "a.config"], "is an input"),
    ):
        status, said = ortsmith("operators", *arguments)
        assert status == 1
        assert message in said
    assert (tmp_path / "a.config").read_text().startswith("# notes")


def test_check_accepts_a_model_that_the_runtime_covers(ortsmith, tmp_path, shipped):
    ort = converted(tmp_path / "other", unary("Abs")).files.ort("x86")
    assert ortsmith("check", "other/in/m.onnx", "results") == (0, "linux-aarch64: other/in/m.onnx will run.\n")
    assert ortsmith("check", ort, shipped.folder)[0] == 0


@pytest.mark.parametrize(
    ("source", "missing"),
    [
        (unary("Abs", "double"), ["double for input 0 of Abs"]),
        (
            model("g (float[1,2] x) => (float[1,2] y) { g = Gemm(x, w)\n y = Relu(g) }", w=floats(2, 2)),
            ["operator com.microsoft;1;FusedGemm", "support for contrib operators"],
        ),
    ],
)
def test_check_names_what_is_missing(ortsmith, tmp_path, shipped, source, missing):
    status, said = ortsmith("check", save(source, tmp_path / "new.onnx"), "results")
    assert status == 1
    assert [line.strip() for line in said.splitlines()[1:]] == missing


def test_check_trusts_only_what_the_manifest_vouches_for(ortsmith, tmp_path, shipped):
    path = save(unary("Exp"), tmp_path / "new.onnx")
    shipped.operators.write_text("ai.onnx;13;Exp\n")
    assert "not the file that the runtime was built from" in ortsmith("check", path, "results")[1]
    shipped.manifest.write_text("{")
    assert "is damaged" in ortsmith("check", path, "results")[1]
    assert "holds no `manifest.json`" in ortsmith("check", path, "absent")[1]


def test_check_promises_nothing_of_a_failed_or_replaced_library(ortsmith, tmp_path, shipped):
    path = save(unary("Abs"), tmp_path / "new.onnx")
    shipped.library.write_text("another")
    assert ortsmith("check", path, "results")[0] == 1
    shipped.manifest.write_text(shipped.manifest.read_text().replace('"not run"', '"failed"'))
    status, said = ortsmith("check", path, "results")
    assert status == 1
    assert "failed its verification" in said
