"""Build kinds, custom operator libraries, patches and CMake settings, up to where a compile would start."""

import shutil
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import yaml

from ortsmith.base.errors import OrtsmithError
from ortsmith.config.load import load_config
from ortsmith.config.targets import TARGETS, host_target
from ortsmith.pipeline.planning import make_plan
from ortsmith.plan.operators.parse import parse_operators
from ortsmith.plan.requirement import Features
from ortsmith.plan.results import Results
from ortsmith.runtime.custom.libraries import make_library
from ortsmith.runtime.defines import check_names, with_user_defines
from ortsmith.tools.sources.patches import apply_patches, patch_digests
from support.conversions import BOTH, floats, merged, model, plan_of, save

HOST = host_target().name
OTHER = next(name for name in BOTH if name != HOST)
CONVOLUTION = "g (float[1,8,4,4] x) => (float[1,8,4,4] y) { c = Conv(x, w)\n y = Relu(c) }"
PATCH = "diff --git a/{0} b/{0}\n--- a/{0}\n+++ b/{0}\n@@ -1 +1 @@\n-{1}\n+{2}\n"


@pytest.fixture
def planned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(model("g (float[1] x) => (float[1] y) { y = Abs(x) }"), tmp_path / "m.onnx")

    def plan(**settings):
        Path("c.yaml").write_text(yaml.safe_dump({"models": {"m": "m.onnx"}, **settings}))
        return make_plan(load_config([Path("c.yaml")]))

    return plan


def test_an_extended_build_needs_no_runtime_style(tmp_path):
    plan = plan_of(tmp_path, {"m": model("g (float[1] x) => (float[1] y) { y = Abs(x) }")}, build={"kind": "extended"})
    assert merged(plan)["linux-x86_64"].features == Features(extended=True)


def test_a_full_build_covers_every_level_and_the_x86_layout(tmp_path):
    source = save(
        model(CONVOLUTION, w=floats(8, 8, 1, 1)), tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0
    )
    plan = plan_of(tmp_path, {"m": source}, BOTH, build={"kind": "full"})
    x86, arm = merged(plan).values()
    assert x86.features == Features(contrib_ops=True, extended=True, full=True)
    assert {each.name for each in parse_operators(arm.operators, "")} == {"Conv", "Relu", "FusedConv"}
    assert "com.microsoft.nchwc;1;Conv,ReorderInput,ReorderOutput\n" in x86.operators
    from_memory = onnxruntime.InferenceSession(Results(plan).conversion(plan.models["m"]).loadable.read_bytes())
    assert from_memory.run(None, {"x": np.ones((1, 8, 4, 4), "f")})[0].any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"build": {"kind": "minimal"}, "convert": {"style": "Runtime"}}, r"c.yaml:\d: build.kind: .*`extended`"),
        ({"build": {"kind": "full", "exceptions": False}}, "without `build.exceptions`"),
        ({"build": {"kind": "full", "contrib_ops": False}}, "without `build.contrib_ops`"),
        ({"build": {"cmake_defines": {"-DX": "1"}}}, "cmake_defines.-DX: .*without `-D`"),
        ({"source": {"patches": "lost.patch"}}, "lost.patch is not a file"),
        ({"custom_operators": {"ops": "m.onnx"}}, "say what it is"),
        ({"custom_operators": {"../ops": {"source": "m.onnx"}}}, "use letters"),
        ({"custom_operators": {"ops": {"source": "m.onnx"}}}, "has no source"),
        ({"custom_operators": {"ops": {"prebuilt": {OTHER: "m.onnx"}}}}, "no library for `host`"),
        ({"custom_operators": {"ops": {"prebuilt": {"hots": "m.onnx"}}}}, "Did you mean `host`"),
        ({"custom_operators": {"ops": {"prebuilt": {"host": "m.onnx"}}}, "targets": [OTHER]}, f"for `{OTHER}`"),
    ],
)
def test_settings_that_cannot_work_are_refused_at_planning(planned, settings, message):
    with pytest.raises(OrtsmithError, match=message):
        planned(**settings)


def test_patches_and_cmake_settings_are_part_of_the_runtime_key(planned):
    def ingredients(**settings):
        return planned(**settings).targets[HOST].ingredients

    seen = [ingredients()]
    for text in ("1", "2"):
        Path("a.patch").write_text(text)
        seen += [ingredients(source={"patches": ["a.patch"]}), ingredients(build={"cmake_defines": {"X": text}})]
    assert len(set(map(str, seen))) == 5


def test_a_library_header_changes_the_conversion_and_not_the_runtime(planned):
    Path("ops").mkdir()
    Path("ops/a.cc").touch()
    plans = []
    for text in ("1", "2"):
        Path("ops/a.h").write_text(text)
        plans.append(planned(custom_operators={"ops": {"source": "ops"}}))
    assert plans[0].models["m"].key != plans[1].models["m"].key
    assert plans[0].targets == plans[1].targets


@pytest.mark.parametrize(
    ("file", "target", "message"),
    [
        ("m.onnx", HOST, "not a whole shared"),
        (sys.executable, HOST, "does not export"),
        (sys.executable, OTHER, "not for"),
    ],
)
def test_a_prebuilt_library_that_cannot_load_is_refused(planned, file, target, message):
    plan = planned(custom_operators={"ops": {"prebuilt": {"host": file, OTHER: file}}})
    with pytest.raises(OrtsmithError, match=message):
        make_library("ops", TARGETS[target], plan, Path("libops.so"))


def patched(folder, *texts):
    (folder / "tree").mkdir()
    (folder / "tree/a.cc").write_text("one\n")
    patches = [folder / f"{number}.patch" for number in range(len(texts))]
    for path, text in zip(patches, texts, strict=True):
        path.write_bytes(text.encode())
    apply_patches(patches, patch_digests(patches), folder / "tree", Path(shutil.which("patch")))
    return {path.name: path.read_text() for path in (folder / "tree").iterdir()}


def test_patches_apply_in_order_as_they_are_really_saved(tmp_path):
    with_tests = PATCH.format("onnxruntime/test/t.cc", "a", "b") + PATCH.format("a.cc", "one", "two")
    from_windows = "\ufeff" + PATCH.format("a.cc", "two", "three").replace("\n", "\r\n")
    assert patched(tmp_path, with_tests, from_windows) == {"a.cc": "three\n"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PATCH.format("a.cc", "zero", "one"), "0.patch does not apply"),
        (PATCH.format("b.cc", "one", "two"), "0.patch does not apply"),
        (PATCH.format("x/../../0.patch", "one", "two"), "0.patch does not apply"),
        (PATCH.format("docs/a.md", "one", "two"), "changes nothing"),
        ("", "changes nothing"),
    ],
)
def test_a_patch_that_would_do_nothing_is_refused(tmp_path, text, message):
    with pytest.raises(OrtsmithError, match=message):
        patched(tmp_path, text)


def test_cmake_flags_add_to_ours_and_nothing_replaces_ours(tmp_path):
    own = {"CMAKE_CXX_FLAGS_INIT": "-a", "CMAKE_AR": "ar"}
    joined = with_user_defines(own, {"CMAKE_CXX_FLAGS": "-b", "X": "1"})
    assert joined.items() >= (own | {"X": "1"}).items() and "CMAKE_CXX_FLAGS" not in joined
    for name, cause in (("CMAKE_AR", "the target"), ("onnxruntime_MINIMAL_BUILD", "`build.kind`")):
        with pytest.raises(OrtsmithError, match=f"{name}: this follows from {cause}"):
            with_user_defines(own, {name: "OFF"})
    (tmp_path / "cmake").mkdir()
    (tmp_path / "cmake/CMakeLists.txt").write_text("option(onnxruntime_DISABLE_ABSEIL)")
    check_names({"onnxruntime_DISABLE_ABSEIL": "ON"}, tmp_path)
    with pytest.raises(OrtsmithError, match="Did you mean `onnxruntime_DISABLE_ABSEIL`"):
        check_names({"ONNXRUNTIME_DISABLE_ABSEIL": "ON"}, tmp_path)
