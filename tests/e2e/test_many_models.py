"""Small models that share conversion jobs."""

import os

from ortsmith.base import files
from ortsmith.pipeline.batches import SIZE, SMALL_BYTES
from support.workspaces import Workspace, rules_in


def test_batches_convert_what_is_missing_and_name_every_bad_model(tmp_path):
    workspace = Workspace(tmp_path)
    paths = [workspace.put_model(f"m{number:02}") for number in range(SIZE + 2)]
    workspace.put_model("small", external=True)
    os.truncate(workspace.put_model("large", external=True).with_suffix(".data"), SMALL_BYTES)
    for path in paths[:2]:
        path.write_text("<html>")
    workspace.save_config()
    output = workspace.run("convert", "--keep-going", succeeds=False)
    assert sorted(rule for rule in rules_in(output) if "convert_" in rule) == [*["convert_batch"] * 2, "convert_model"]
    assert "models.m00: " in output
    assert "models.m01: " in output

    (kept,), (lost,) = (list(workspace.results.glob(f".work/models/{name}-*/*.json")) for name in ("m02", "m21"))
    written = kept.stat().st_mtime_ns
    files.remove(lost.parent)
    for name in ("m00", "m01"):
        workspace.put_model(name, "Mul")
    assert workspace.build().count("convert_batch") == 2
    assert kept.stat().st_mtime_ns == written
    assert len(list((workspace.results / ".work/stamps/convert").iterdir())) == 2
    assert "Nothing to be done" in workspace.run("build", "-n")
