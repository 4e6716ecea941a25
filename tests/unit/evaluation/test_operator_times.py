"""Time by operator, from profiles that the stock wheel writes."""

import json
from pathlib import Path

import numpy as np
import onnxruntime

from ortsmith.evaluation.bench.operators import operator_times
from support.conversions import floats, model

BRANCHING = """g (float[256, 256] x, bool flag) => (float[256, 256] y) {
    a = Neg(x)
    b = Neg(a)
    y = If(flag) <then_branch = t () => (float[256, 256] p) { p = MatMul(b, b) },
                  else_branch = e () => (float[256, 256] q) { q = Abs(b) }>
}"""


def test_the_nodes_that_ran_after_the_warm_ups_count_once(tmp_path):
    options = onnxruntime.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "profile")
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model(BRANCHING).SerializeToString(), options)
    for flag in (False, True, True):
        session.run(None, {"x": floats(256, 256), "flag": np.array(flag)})
    profile = Path(session.end_profiling())
    times = {each.operator: each for each in operator_times(profile, warmups=1)}
    assert {name: each.nodes for name, each in times.items()} == {"Neg": 2, "MatMul": 1}
    later = [event["dur"] for event in json.loads(profile.read_text()) if event["args"].get("op_name") == "Neg"][2:]
    assert round(1000 * times["Neg"].ms, 3) == sum(later) / 2


def test_a_profile_that_is_not_json_gives_no_times(tmp_path):
    (tmp_path / "profile").write_text('[{"name": "a "quoted" node"}]')
    assert operator_times(tmp_path / "profile", 0) == ()
