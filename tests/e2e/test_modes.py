"""The default runtime has neither RE2 nor most modes of Pad."""

import contextlib
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from ortsmith.cli.main import main
from ortsmith.evaluation.devices.local import LocalDevice
from ortsmith.evaluation.runner.runner import RunError, Runner, Scenario
from ortsmith.models.cases.runs import Wheel
from ortsmith.models.cases.values import write_values
from ortsmith.pipeline.job import Job
from ortsmith.plan.operators.modes import RE2
from support.conversions import model
from support.modes import MODELS, pad, tokenizer, written
from support.real import HOST

SETS = (r"\p{L}", r"[\p{L}\p{N}_]", r"\P{Lu}", r"\w", r"\S", "[^a]", "[ab]", "[[:punct:] ]", ".", "é", r"[\x{800}-😀]")
PATTERNS = st.one_of(
    st.builds(
        lambda chosen, copies, count: chosen * copies + count,
        st.sampled_from(SETS),
        st.integers(1, 2),
        st.sampled_from(["", "+", "{2}", "{2,}", "{1,3}"]),
    ),
    st.sampled_from([r"\b\w\w+\b", r"\b\w+\b", r"\w\w*", "aa?"]),
)
NODES = st.builds(
    lambda patterns, splits, **others: others | ({"separators": patterns} if splits else {"tokenexp": patterns[0]}),
    st.lists(PATTERNS.filter(".".__ne__), min_size=1, max_size=2),
    st.booleans(),
    mark=st.integers(0, 1),
    mincharnum=st.integers(1, 3),
)
TEXTS = st.lists(
    st.text(st.sampled_from("aab_ 1.\n\0éЖ\x7f\x80\u07ff\u0800語😀") | st.characters(codec="utf-8")), min_size=1
)
EVERY_CHARACTER = "".join(chr(point) for point in range(sys.maxunicode + 1) if not 0xD800 <= point < 0xE000)


@pytest.fixture(scope="module")
def run(default_project, tmp_path_factory):
    """Runs a file on the shipped library. `change` edits the bytes of its inputs."""
    path = tmp_path_factory.mktemp("modes") / "inputs"
    job = Job(default_project.plan, HOST, 1, path)

    def outputs(ort, inputs, change=bytes):
        write_values(path, inputs)
        path.write_bytes(change(path.read_bytes()))
        with (
            contextlib.chdir(default_project.path),
            Runner.of_shipped(job.shipment, LocalDevice()).run(Scenario(ort, [path])) as recording,
        ):
            return as_lists(recording.outputs(0))

    return outputs


def as_lists(outputs):
    return {name: value.tolist() for name, value in outputs.items()}


def test_the_library_has_no_re2(default_project):
    assert "re2" not in default_project.manifest().runtime.sizes.components


@settings(max_examples=25, deadline=None, database=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.lists(NODES, min_size=4, max_size=8), TEXTS)
@example([{"tokenexp": f"{each}+"} for each in SETS], [EVERY_CHARACTER])
@example([{"tokenexp": "."}, {"separators": [""]}, {"separators": ["."]}], ["aé\n😀", ""])
def test_tokens_are_those_of_re2(run, tmp_path_factory, nodes, texts):
    path, inputs = tmp_path_factory.getbasetemp() / "tokens.ort", {"x": np.array(texts, object)}
    assert not written(tokenizer(*nodes), path).required.needs(RE2)
    assert run(path, inputs) == as_lists(Wheel(path.with_suffix(".onnx")).run(inputs))


@pytest.mark.parametrize("odd", [b"\xc1\xa1", b"\xc0\xa0", b"\xc3(", b"\x80", b"\xed\xa0\x80", b"\xf4\x90\x80\x80"])
def test_invalid_utf8_is_treated_as_the_stock_wheel_does(run, tmp_path, odd):
    written(tokenizer(*({"tokenexp": f"{each}+"} for each in SETS)), path := tmp_path / "m.ort")
    stand_in = "~" * len(odd)
    arguments = path, {"x": np.array([f"ab{stand_in}ba"], object)}, lambda data: data.replace(stand_in.encode(), odd)
    wheel, inputs = Wheel(path.with_suffix(".onnx")), {"x": np.array([b"ab" + odd + b"ba"])}
    if odd[0] in b"\xc0\xc1":  # ASCII in two bytes, which ONNX Runtime lets through
        assert run(*arguments) == as_lists(wheel.run(inputs))
    else:
        with pytest.raises(Exception, match=r"(?i)utf-?8"):
            wheel.run(inputs)
        with pytest.raises(RunError, match="invalid utf8"):
            run(*arguments)


JOINED = model("g (int64[2] x) => (int64[4] y) { y = Concat<axis=0>(x, x) }"), {"x": np.int64([1, 2])}


@pytest.mark.parametrize(
    ("case", "lacks", "refusal"),
    [
        (pad("reflect", opset=13), None, None),
        (pad("edge", opset=13), "mode Pad.edge", "built without the mode Pad.edge"),
        (MODELS["Tokenizer.re2"], "mode Tokenizer.re2", "built without the mode Tokenizer.re2"),
        (JOINED, "int64_t for input 0 of Concat", "Could not find an implementation"),
    ],
    ids=["reflect", "edge", "re2", "int64"],
)
def test_check_and_the_library_refuse_the_same_models(
    default_project, run, tmp_path, monkeypatch, capsys, case, lacks, refusal
):
    source, inputs = case
    written(source, path := tmp_path / "m.ort")
    monkeypatch.setenv("ORTSMITH_CACHE", str(default_project.cache))
    monkeypatch.setattr("sys.path", list(sys.path))
    for each in (path, path.with_suffix(".onnx")):
        assert main(["check", str(each), str(default_project.path / "results")]) == bool(lacks)
        assert (lacks or "will run") in capsys.readouterr().out
    if refusal:
        with pytest.raises(RunError, match=refusal):
            run(path, {})  # with no inputs, only loading can have said so
    else:
        assert run(path, inputs) == as_lists(Wheel(path).run(inputs))
