"""The compiled runner. The stock wheel's library runs any model, so it stands in where the shipped one cannot."""

import dataclasses
import os
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper, save

from ortsmith.config.targets import host_target
from ortsmith.evaluation.devices.selection import device_for
from ortsmith.evaluation.runner.options import SessionOptions
from ortsmith.evaluation.runner.runner import RunError, Runner, Scenario
from ortsmith.models.cases.values import DTYPES, STRING, write_values
from ortsmith.pipeline.job import Job
from support.conversions import model

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
onnxruntime = pytest.importorskip("onnxruntime")

FLOATS = helper.make_tensor_type_proto(TensorProto.FLOAT, None)


def runner_for(project, target):
    job = Job(project.plan, target, 1, project.results.verify_stamp(target))
    return Runner.of_shipped(job.shipment, device_for(job.shipment.target, project.plan))


@pytest.fixture
def stock(default_project, monkeypatch):
    monkeypatch.chdir(default_project.path)
    (library,) = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*")
    return dataclasses.replace(runner_for(default_project, host_target().name), library=library)


@pytest.fixture(params=["linux-x86_64", "linux-aarch64"])
def shipped(both_targets, monkeypatch, request):
    monkeypatch.chdir(both_targets.path)
    return runner_for(both_targets, request.param)


def scenario(folder, node, x, x_type=FLOATS, y_type=FLOATS, **settings):
    graph = helper.make_graph([node], "g", [helper.make_value_info("x", x_type)], [helper.make_value_info("y", y_type)])
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    save(helper.make_model(graph, opset_imports=opsets, ir_version=8), folder / "m.onnx")
    write_values(folder / "inputs", {"x": x})
    return Scenario(folder / "m.onnx", [folder / "inputs"], **settings)


def node(operator, **attributes):
    return helper.make_node(operator, ["x"], ["y"], **attributes)


def output(runner, scenario):
    with runner.run(scenario) as recording:
        return recording.outputs(0)["y"]


@pytest.mark.parametrize("element_type", [*DTYPES, STRING])
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 2)])
def test_tensors_pass_through_unchanged(stock, tmp_path, element_type, shape):
    items = (
        np.array(["語", "", "a\0b", "\n"], object)
        if element_type == STRING
        else np.array([3, 0, 1, 2], DTYPES[element_type])
    )
    x, kind = np.resize(items, shape), helper.make_tensor_type_proto(element_type, None)
    np.testing.assert_array_equal(output(stock, scenario(tmp_path, node("Identity"), x, kind, kind)), x, strict=True)


def test_sequences_go_in_and_out(stock, tmp_path):
    x, kind = [np.ones(2, np.float32), np.zeros(1, np.float32)], helper.make_sequence_type_proto(FLOATS)
    y = output(stock, scenario(tmp_path, node("Identity"), x, kind, kind, loading="memory"))
    assert [item.tolist() for item in y] == [[1, 1], [0]]


def test_maps_go_in_and_out(stock, tmp_path):
    kind = helper.make_map_type_proto(TensorProto.STRING, FLOATS)
    vectorize = node("DictVectorizer", domain="ai.onnx.ml", string_vocabulary=["a", "b", "c"])
    assert output(stock, scenario(tmp_path, vectorize, {"c": 3.0, "a": 1.0}, kind)).tolist() == [[1, 0, 3]]
    zip_map = node("ZipMap", domain="ai.onnx.ml", classlabels_strings=["en", "de"])
    rows = scenario(tmp_path, zip_map, np.array([[1, 2]], np.float32), y_type=helper.make_sequence_type_proto(kind))
    assert output(stock, rows) == [{"en": 1, "de": 2}]


def test_only_runs_after_the_warm_ups_are_recorded_and_memory_is_the_runners_own(stock, tmp_path):
    ballast = np.ones(300_000_000, np.uint8)
    with stock.run(scenario(tmp_path, node("Relu"), np.ones(4, np.float32), warmups=5, runs=30)) as recording:
        assert len(recording.run_ns) == 30
        assert 1_000_000 < recording.peak_bytes < ballast.nbytes


def test_state_is_carried_from_step_to_step_and_starts_again_in_every_run(stock, tmp_path):
    text = """g (float[N] x, float[P] past, float[M] once) => (float[Q] present, float[N] again, float[M] seen) {
        present = Concat<axis = 0>(past, x)  again = Identity(x)  seen = Identity(once) }"""
    save(model(text), tmp_path / "m.onnx")
    steps = [{"x": [1, 2], "past": [], "once": [9]}, {"x": []}, {"past": [7]}]
    for number, step in enumerate(steps):
        write_values(tmp_path / str(number), {name: np.array(each, np.float32) for name, each in step.items()})
    cases, carried = [tmp_path / str(number) for number in range(3)], {"past": "present", "once": "again"}
    sequence = Scenario(tmp_path / "m.onnx", cases, warmups=1, runs=2, carried=carried)
    with stock.run(sequence) as recording:
        assert [recording.outputs(step)["present"].tolist() for step in range(3)] == [[1, 2], [1, 2], [1, 2, 1, 2]]
        assert [recording.outputs(step)["seen"].tolist() for step in range(3)] == [[9], [1, 2], [1, 2]]
        assert (len(recording.run_ns), min(recording.run_ns) > 0) == (6, True)
    with stock.run(dataclasses.replace(sequence, keeps_outputs=False)) as recording:
        assert [path.name for path in recording.folder.iterdir()] == ["record"]


def test_options_reach_the_session(stock, tmp_path):
    def resident(**options):
        timed = scenario(tmp_path, node("Relu"), np.ones(20_000_000, np.float32), options=SessionOptions(**options))
        with stock.run(timed) as recording:
            assert recording.first_run_ns == recording.run_ns[0]
            assert min(recording.library_ns, recording.input_ns, recording.output_ns) > 0
            return recording.resident_bytes

    assert resident(cpu_arena=False) < resident() - 50_000_000  # the arena keeps the 80 MB output


def test_an_error_keeps_its_step_status_and_text(stock, tmp_path):
    with pytest.raises(RunError, match="running case 0 failed with status 2: Unexpected input data type"):
        output(stock, scenario(tmp_path, node("Relu"), np.ones(4, np.int64)))


def test_session_config_reaches_the_session(stock, tmp_path):
    runner = dataclasses.replace(stock, session_config={"session.load_model_format": "ORT"})
    with pytest.raises(RunError, match=r"loading the model failed .* verification failed"):
        output(runner, scenario(tmp_path, node("Relu"), np.ones(4, np.float32)))


def test_a_library_that_does_not_load_is_reported(shipped, tmp_path):
    (tmp_path / "lib.so").write_text("not a library")
    with pytest.raises(RunError, match=r"loading the library failed with status 1: lib\.so"):
        output(dataclasses.replace(shipped, library=tmp_path / "lib.so"), Scenario(tmp_path / "m.ort", []))


@pytest.mark.parametrize("loading", ["path", "memory"])
def test_a_missing_kernel_is_named(shipped, tmp_path, loading):
    plain = scenario(tmp_path, node("Atanh"), np.zeros(4, np.float32), loading=loading)
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "m.ort")
    onnxruntime.InferenceSession(plain.model, options)
    with pytest.raises(RunError, match="Atanh"):
        output(shipped, dataclasses.replace(plain, model=tmp_path / "m.ort"))
