import struct
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest

from ortsmith.base.package import PROJECT
from ortsmith.models.graph.sessions import open_session
from ortsmith.models.ort.document import FIELDS, make_reproducible, read_document
from ortsmith.models.ort.graph import opened
from ortsmith.models.ort.ort_file import read_ort_file
from ortsmith.models.ort.tapped import write_cut
from support.conversions import floats, model, save

BRANCHES = """g (float[1,4,8,8] x, bool c) => (float[1,4,6,6] y, seq(float[4]) s) { s = SequenceConstruct(b, b)
    y = If(c) <then_branch = t () => (float[1,4,6,6] p) { v = Conv(x, w, b) p = Relu(v) },
               else_branch = e () => (float[1,4,6,6] q) { q = MaxPool<kernel_shape=[3,3]>(x) }> }"""
SAVE = """
import sys, pathlib
from ortsmith.models.graph.sessions import open_session
open_session(sys.argv[1], "all", sys.argv[2], {"optimization.minimal_build_optimizations": "save"})
"""


@pytest.fixture
def branches(tmp_path):
    return save(model(BRANCHES, w=floats(4, 4, 3, 3), b=floats(4)), tmp_path / "m.onnx")


def test_every_process_gives_the_same_bytes(tmp_path, branches):
    for source in (branches, PROJECT / "models/langid.onnx"):
        paths = [tmp_path / f"{number}.ort" for number in range(3)]
        for path in paths:
            subprocess.run([sys.executable, "-c", SAVE, source, path], check=True)
            needs = read_ort_file(path)
            make_reproducible(path)
            assert read_ort_file(path) == needs
        assert len({path.read_bytes() for path in paths}) == 1


@pytest.mark.parametrize("flag", [True, False])
def test_the_model_computes_what_it_did(tmp_path, branches, flag):
    open_session(branches, "all", path := tmp_path / "m.ort")
    inputs = {"x": floats(1, 4, 8, 8), "c": np.array(flag)}
    before, size = onnxruntime.InferenceSession(path).run(None, inputs), path.stat().st_size
    make_reproducible(path)
    np.testing.assert_equal(onnxruntime.InferenceSession(path).run(None, inputs), before)
    assert path.stat().st_size < size


def test_a_field_of_a_later_release_is_never_dropped(tmp_path, branches, monkeypatch, caplog):
    open_session(branches, "all", path := tmp_path / "m.ort")
    before = path.read_bytes()
    monkeypatch.setitem(FIELDS, "Node", FIELDS["Node"][:9])
    make_reproducible(path)
    assert path.read_bytes() == before
    assert "new fields in Node" in caplog.text


def test_a_cut_value_loses_its_edges_and_the_others_keep_theirs(tmp_path):
    chain = "g (float[4] x) => (float[2] y) { a, b = Split<num_outputs=2>(x) c = Neg(a) d = Exp(b) y = Add(c, d) }"
    open_session(save(model(chain), tmp_path / "m.onnx"), "disable", tmp_path / "m.ort")
    with opened(tmp_path / "m.ort") as file:
        write_cut(file, ["b", "c"], tmp_path / "cut.ort")
    with read_document(tmp_path / "cut.ort") as document:
        graph = document["model"]["graph"]
    nodes, ends = {node.get("index", 0): node for node in graph["nodes"]}, []
    for edges in graph["edges"]:
        for side in ("inputs", "outputs"):
            for other, given, read in struct.iter_unpack("<3i", edges[side]):
                giver, reader = (other, edges.get("index", 0))[:: 1 if side == "inputs" else -1]
                ends.append(nodes[giver]["outputs"][given] + nodes[reader]["inputs"][read])
    assert sorted(ends) == ["aa", "aa", "dd", "dd"]
