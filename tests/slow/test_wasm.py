"""The wasm32 target, under Node and in Chromium. A first run compiles for about three minutes on two cores."""

import json
import shutil

import numpy as np
import onnx
import pytest

from ortsmith.base import archives, processes
from ortsmith.base.package import PROJECT
from ortsmith.evaluation.bench.timings import Benchmarks
from ortsmith.models.graph.sessions import open_session
from ortsmith.models.origin.fetch import model_file
from ortsmith.tools.environments.conda import environment_prefix
from ortsmith.tools.environments.node import Node, fetch_package
from support.browser import ISOLATION, open_page
from support.precisions import HEADER, write_models
from support.real import RealProject
from support.snippets import each_snippet

TARGET = "wasm32"
LIBRARY = "ort-wasm-simd-threaded"
GRAPHS = {
    "words": "(string[2] x) => (string[4] y) { y = Concat<axis=0>(x, x) }",
    # Reshape reports a shape that does not fit by throwing.
    "fold": "(float[n] x) => (float[m,2] y) <int64[2] s = {-1, 2}> { y = Reshape(x, s) }",
}
PAGE = """<!DOCTYPE html><script type="module">
import * as ort from "./web/ort.wasm.bundle.min.mjs";
const result = { isolated: crossOriginIsolated };
try {
  ort.env.wasm.wasmPaths = new URL("lib/", location).href;
  ort.env.wasm.numThreads = 2;
  const fold = await ort.InferenceSession.create("models/fold.ort");
  result.refusal = await fold.run({ x: new ort.Tensor(new Float32Array(3)) }).catch((error) => error.message);
  const session = await ort.InferenceSession.create("models/magika.ort");
  const rows = await (await fetch("bytes.json")).json();
  const outputs = await session.run({ bytes: new ort.Tensor("int32", rows.flat(), [rows.length, 2048]) });
  result.scores = Array.from(outputs.target_label.data);
  result.threads = ort.env.wasm.numThreads;
} catch (error) {
  result.error = String(error);
}
await fetch("result", { method: "POST", body: JSON.stringify(result) });
</script>"""
MANUAL_PAGE = """<!DOCTYPE html>
<script type="importmap">{"imports": {"onnxruntime-web/wasm": "./web/ort.wasm.bundle.min.mjs"}}</script>
<script>
const bytes = new Int32Array(2048);
const post = (result) => fetch("result", { method: "POST", body: JSON.stringify(result) });
onerror = post;
</script>
<script type="module">%s
await post(Object.keys(outputs));
</script>"""


@pytest.fixture(scope="module")
def project(real_cache, tmp_path_factory):
    folder = tmp_path_factory.mktemp("a web project")
    project = RealProject.create(folder, real_cache)
    models = {name: project.settings["models"][name] for name in ("magika", "vad")} | write_models(folder)
    for name, text in GRAPHS.items():
        onnx.save(onnx.parser.parse_model(HEADER + text), folder / f"{name}.onnx")
    np.savez(folder / "words.npz", x=np.array(["", "Ελληνικά 😀"]))
    models["words"] = {"path": "words.onnx", "samples": "words.npz"}
    models["fold"] = {"path": "fold.onnx", "shapes": {"x": [4]}}
    project.configure(models=models, targets=[TARGET], benchmark={"threads": [1, 2]})
    (folder / "package.json").write_text('{"type": "module"}')
    project.run()
    return project


@pytest.fixture
def shipped(project):
    return project.path / "results" / TARGET


@pytest.fixture
def site(project, shipped, tmp_path):
    plan = project.plan
    site = shutil.copytree(shipped, tmp_path / "site")
    package = fetch_package(plan.config.onnxruntime, Node.find(plan.cache), plan.cache)
    archives.unpack(package, site / "web", "the package", strip=2, keep=lambda name: name.startswith("ort.wasm."))
    return site


def test_every_model_verifies_under_node(project):
    verification = project.manifest(TARGET).verification
    assert (verification.status, verification.device.split()[:2]) == ("passed", ["local", "Node"])
    assert verification.models.keys() == project.settings["models"].keys()


def test_the_folder_has_what_onnxruntime_web_loads(project, shipped):
    assert sorted(path.name for path in (shipped / "lib").iterdir()) == [f"{LIBRARY}.mjs", f"{LIBRARY}.wasm"]
    assert not (shipped / "include").exists()
    sizes = project.manifest(TARGET).runtime.sizes
    assert sum(sizes.components.values()) == sizes.stripped == (shipped / f"lib/{LIBRARY}.wasm").stat().st_size
    assert min(sizes.components.values()) >= 0 < sizes.components["kernels"]
    symbols = (project.path / f"results/symbols/{TARGET}/{LIBRARY}.wasm.debug").read_bytes()
    assert b"MlasSgemmOperation" in symbols


def test_the_library_has_simd_instructions(project, shipped):
    objdump = environment_prefix("emscripten", project.plan.cache) / "bin/llvm-objdump"
    assert "f32x4.mul" in processes.run([objdump, "-d", shipped / f"lib/{LIBRARY}.wasm"], "Cannot disassemble")


def test_timings_are_labelled_as_this_machines_node(project):
    (device,) = Benchmarks.read(project.path / f"results/benchmarks/{TARGET}.json").devices
    assert device.device.startswith("local Node")
    assert device.device in (project.path / "results/report.html").read_text()
    assert {trial.failure for model in device.models.values() for trial in model.trials} == {None}


@pytest.mark.parametrize("isolated", [False, True])
def test_magika_gives_right_outputs_in_chromium(project, site, isolated):
    plan = project.plan
    # Magika reads the first and last 1,024 bytes of a file.
    texts = [(PROJECT / name).read_bytes() for name in ("README.md", "pyproject.toml", "tests/slow/test_wasm.py")]
    rows = [list(text[:1024] + text[-1024:]) for text in texts]
    (site / "bytes.json").write_text(json.dumps(rows))
    (site / "index.html").write_text(PAGE)

    result, asked = open_page(site, "index.html", ISOLATION if isolated else {})

    assert "error" not in result
    assert f"/lib/{LIBRARY}.wasm" in asked
    assert (result["isolated"], result["threads"]) == (isolated, 2 if isolated else 1)
    assert "cannot be reshaped" in result["refusal"]
    original = open_session(model_file(plan.models["magika"], plan))
    (expected,) = original.run(None, {"bytes": np.array(rows, np.int32)})
    scores = np.reshape(result["scores"], expected.shape)
    print("largest error:", abs(scores - expected).max())
    np.testing.assert_allclose(scores, expected, atol=1e-5)
    assert len(set(scores.argmax(axis=1))) == len(texts)


@each_snippet("js")
def test_the_manuals_javascript_runs_in_chromium(snippet, site):
    (site / "index.html").write_text(MANUAL_PAGE % snippet.text)
    assert open_page(site, "index.html", {})[0] == ["target_label"]


def test_a_damaged_script_is_restored(project, shipped):
    script = shipped / f"lib/{LIBRARY}.mjs"
    whole = script.read_bytes()
    script.write_bytes(whole[:1000])
    assert "edited after ortsmith wrote it" in project.run("verify")
    assert script.read_bytes() == whole
    assert project.manifest(TARGET).verification.status == "passed"
