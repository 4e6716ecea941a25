"""Finding models, and what their keys cover."""

import os
from pathlib import Path

import pytest
import yaml

from ortsmith.base import files
from ortsmith.base.errors import OrtsmithError
from ortsmith.config.load import load_config
from ortsmith.pipeline.planning import make_plan
from ortsmith.plan.choices import choice_key
from support.conversions import floats, model, save


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plan(*names, **config):
    for name in names:
        files.write_text(Path(name), "bytes")
    files.write_text(Path("config/config.yaml"), yaml.safe_dump(config or {"model_dirs": ["in"]}))
    return make_plan(load_config())


def test_hidden_and_other_files_are_ignored():
    assert list(plan("in/m.onnx", "in/._m.onnx", "in/.git/x.onnx", "in/m.onnx.data", "in/B.ONNX").models) == ["B", "m"]


def test_litter_among_the_samples_changes_no_key():
    def keys(*names):
        planned = plan("m.onnx", *names, models={"m": {"path": "m.onnx", "samples": "photos"}})
        return planned.models["m"].key, choice_key(planned.models["m"], planned)

    clean = keys("photos/cat/1.jpg")
    litter = (".DS_Store", "cat/._1.jpg", "cat/Thumbs.db", "__MACOSX/1.jpg", ".ipynb_checkpoints/1.jpg")
    assert keys(*(f"photos/{name}" for name in litter)) == clean
    assert {*keys("photos/cat/2.jpg")}.isdisjoint(clean)


def test_the_same_stem_in_two_folders_gives_two_models():
    assert list(plan("in/a/m.onnx", "in/b/m.onnx").models) == ["a__m", "b__m"]


@pytest.mark.parametrize(
    ("first", "second"),
    [("a/m.onnx", "a/m.ONNX"), ("a/m.onnx", "b/m.onnx"), ("a/m.onnx", "a/M.onnx"), ("a/x y.onnx", "a/x_y.onnx")],
)
def test_a_clash_of_names_is_refused_naming_both(first, second):
    with pytest.raises(OrtsmithError, match="would both be shipped") as caught:
        plan(first, second, "b/other.onnx", model_dirs=["a", "b"])
    assert first in str(caught.value)
    assert second in str(caught.value)


def test_a_clash_goes_once_one_file_has_its_own_entry():
    found = plan("in/m.onnx", "in/m.ONNX", models={"upper": "config/../in/m.ONNX"}, model_dirs=["in", "in/../in"])
    assert list(found.models) == ["upper", "m"]


def test_linked_folders_are_followed_but_loops_are_not():
    plan("in/m.onnx", "elsewhere/n.onnx")
    Path("in/linked").symlink_to("../elsewhere")
    Path("in/loop").symlink_to(".")
    Path("in/self").symlink_to("self")
    Path("elsewhere/back").symlink_to("../in")
    assert list(plan().models) == ["linked__n", "m"]


def test_folders_that_link_to_each_other_are_each_searched_once():
    plan(*(f"in/{number}/m.onnx" for number in range(5)))
    for one in range(5):
        for other in range(5):
            Path(f"in/{one}/to{other}").symlink_to(f"../{other}")
    assert list(plan().models) == [f"{number}__m" for number in range(5)]


def test_a_broken_link_is_not_dropped_silently():
    plan("in/m.onnx")
    Path("in/n.onnx").symlink_to("gone.onnx")
    with pytest.raises(OrtsmithError, match=r"in/n\.onnx is a broken link"):
        plan()


def test_earlier_results_are_not_models():
    assert list(plan("m.onnx", "results/optimized/m.onnx", model_dirs=["."]).models) == ["m"]


@pytest.mark.parametrize(
    ("name", "slug"),
    [
        ("a b", "a_b"),
        ("v1.2.final", "v1.2.final"),
        ("{x}", "_x_"),
        ('it\'s "q"', "it_s__q_"),
        ("-rf", "_rf"),
        ("modèle", "modèle"),
        ("mode\u0300le", "modèle"),
    ],
)
def test_awkward_names_become_safe_and_are_remembered(name, slug):
    assert plan(f"in/{name}.onnx").models[slug].name == name


def test_a_name_that_is_not_utf8_is_refused():
    with pytest.raises(OrtsmithError, match="Rename it"):
        plan(os.fsdecode(b"in/mod\xe8le.onnx"))


def test_a_long_name_fits_a_file_name():
    (found,) = plan("m.onnx", models={"é" * 300: "m.onnx"}).models.values()
    assert len(f"{found.id}.log".encode()) < 200


def test_a_path_may_start_at_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert list(plan("home/a.onnx", "home/in/b.onnx", models={"a": "~/a.onnx"}, model_dirs=["~/in"]).models) == [
        "a",
        "b",
    ]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"models": {"m": "in/modl.onnx"}}, "Did you mean `in/model.onnx`?"),
        ({"models": {"m": "in"}}, "in is not a file."),
        ({"models": {"m": {"path": "in/model.onnx", "samples": "s.npz"}}}, "models.m.samples: s.npz does not exist"),
        ({"model_dirs": ["config"]}, "config is not a folder with .onnx files"),
        ({"models": {}}, "no models"),
    ],
)
def test_a_wrong_path_is_named(config, message):
    with pytest.raises(OrtsmithError) as caught:
        plan("in/model.onnx", **config)
    assert message in str(caught.value)


def test_external_data_counts_and_timestamps_do_not():
    proto = model("g (float[512] x) => (float[512] y) { y = Add(x, w) }", w=floats(512))
    path = save(proto, Path("in/m.onnx"), save_as_external_data=True, location="wé {1}.bin")
    before = plan().models["m"]
    os.utime(path, (0, 0))
    assert plan().models["m"] == before
    Path("in/wé {1}.bin").write_bytes(bytes(2048))
    assert dict(plan().models["m"].ingredients.items() - before.ingredients.items()).keys() == {"external data"}
