import os

import pytest

from ortsmith.base import files
from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import file_digest, tree_digests
from ortsmith.config.schema import Config
from ortsmith.runtime.buildpy import OPT_OUTS, known_to
from ortsmith.tools.sources import identity, prepare, upstream
from ortsmith.tools.sources.identity import plan_source
from ortsmith.tools.sources.prepare import ensure_sources, is_fetched
from support.caches import flip_a_bit
from support.origins import plan_without_models, release_path, serving, write_tar, write_zip

VERSION = "1.24.1"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(prepare, "ensure_environment", lambda name, cache: cache.envs / name)
    return Cache(root=tmp_path / "cache")


@pytest.fixture
def mirror(tmp_path):
    return tmp_path / "the mirror"


@pytest.fixture
def release(mirror):
    """Fills the mirror, and returns the files of its ONNX Runtime."""
    lines = ["# name;url;sha1", f"cutlass;https://github.com/only/for-cuda.zip;{'0' * 40}"]
    for name in ("eigen", "onnx", "kleidiai", *upstream.PROTOC.values()):
        archive = write_zip(mirror / f"github.com/{name}/v1.zip", {"bin/protoc": name})
        lines.append(f"{name};https://github.com/{name}/v1.zip;{file_digest(archive, 'sha1')}")
    tree = {"VERSION_NUMBER": f"{VERSION}\n", "cmake/deps.txt": "\r\n".join(lines), "onnxruntime/core/a.cc": "a"}
    tree["onnxruntime/test/testdata/large.onnx"] = "test data"
    write_tar(release_path(mirror, VERSION), {f"onnxruntime-{VERSION}/{name}": text for name, text in tree.items()})
    return tree


@pytest.fixture
def checkout(tmp_path, release):
    for name, text in release.items():
        (tmp_path / "checkout" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "checkout" / name).write_text(text)
    return tmp_path / "checkout"


def plan_for(cache, **source):
    return plan_without_models(cache, onnxruntime=VERSION, source=source)


def test_upstream_is_fetched_once_and_then_works_offline(cache, mirror, release):
    with serving(mirror) as address:
        plan = plan_for(cache, mirror=address)
        assert not is_fetched(plan)
        ensure_sources(plan)
    sources = ensure_sources(plan)
    digest = file_digest(release_path(mirror, VERSION))
    assert is_fetched(plan)
    assert sorted(tree_digests(sources.root)) == [
        *("VERSION_NUMBER", "cmake/deps.txt", "mirror/github.com/eigen/v1.zip", "mirror/github.com/onnx/v1.zip"),
        "onnxruntime/core/a.cc",
    ]
    assert os.access(sources.protoc, os.X_OK)
    assert sources.cmake_defines["ONNX_CUSTOM_PROTOC_EXECUTABLE"] == str(sources.protoc)
    assert (sources.record["origin"], sources.record["onnxruntime"]) == ("upstream", f"sha256:{digest}")
    assert "/" not in str(sources.record)
    assert digest in plan.lock_file.path.read_text()


@pytest.mark.parametrize(("value", "is_used"), [("ON", True), ("off", False)])
def test_a_dependency_behind_a_cmake_option_comes_through_the_mirror(cache, mirror, release, value, is_used):
    build = {"cmake_defines": {"onnxruntime_USE_KLEIDIAI": value}}
    sources = ensure_sources(
        plan_without_models(cache, onnxruntime=VERSION, source={"mirror": str(mirror)}, build=build)
    )
    assert (sources.root / "mirror/github.com/kleidiai/v1.zip").exists() == ("kleidiai" in sources.record) == is_used


def test_a_damaged_tree_is_unpacked_again_in_the_same_place(cache, mirror, release):
    plan = plan_for(cache, mirror=str(mirror))
    path = ensure_sources(plan).root / "onnxruntime/core/a.cc"
    flip_a_bit(path)
    files.remove(mirror)
    assert ensure_sources(plan).root / "onnxruntime/core/a.cc" == path
    assert path.read_text() == "a"


def test_the_first_release_seen_is_enforced_until_the_lock_is_changed(cache, mirror, release, tmp_path):
    plan, archive = plan_for(cache, mirror=str(mirror)), release_path(mirror, VERSION)
    first = file_digest(archive)
    ensure_sources(plan)
    write_tar(archive, {f"top/{name}": text for name, text in (release | {"onnxruntime/core/a.cc": "b"}).items()})
    with pytest.raises(OrtsmithError, match=rf"its entry in .*ortsmith\.lock to {file_digest(archive)}"):
        ensure_sources(plan_for(Cache(root=tmp_path / "another cache"), mirror=str(mirror)))
    lock = plan.lock_file.path
    lock.write_text(lock.read_text().replace(first, file_digest(archive)))
    assert (ensure_sources(plan).root / "onnxruntime/core/a.cc").read_text() == "b"


@pytest.mark.parametrize("has_original", [False, True])
def test_a_pin_that_upstream_lost_is_corrected_with_no_setting(cache, mirror, checkout, monkeypatch, has_original):
    moved = write_zip(mirror / "github.com/elsewhere/v1.zip", {"same commit": ""})
    replacement = upstream.Dependency("eigen", "https://github.com/elsewhere/v1.zip", file_digest(moved, "sha1"))
    monkeypatch.setattr(upstream, "MOVED", {"https://github.com/eigen/v1.zip": replacement})
    if not has_original:
        write_zip(mirror / "github.com/eigen/v1.zip", {"repacked": ""})
    root = ensure_sources(plan_for(cache, path=checkout, mirror=str(mirror))).root
    eigen = upstream.read_dependencies(root)["eigen"]
    assert (eigen == replacement) != has_original
    assert file_digest(root / "mirror" / eigen.mirror_path, "sha1") == eigen.sha1


def test_a_checkout_edited_after_planning_is_not_filed_under_its_old_key(cache, mirror, checkout):
    plan = plan_for(cache, path=checkout, mirror=str(mirror))
    (checkout / "onnxruntime/core/a.cc").write_text("b")
    with pytest.raises(OrtsmithError, match="changed during the run"):
        ensure_sources(plan)
    (checkout / "onnxruntime/core/a.cc").write_text("a")
    assert (ensure_sources(plan).root / "onnxruntime/core/a.cc").read_text() == "a"


def test_a_repacked_dependency_names_its_override_which_cmake_then_sees(cache, mirror, release):
    found = file_digest(write_zip(mirror / "github.com/eigen/v1.zip", {"repacked": ""}), "sha1")
    plan = plan_for(cache, mirror=str(mirror))
    with pytest.raises(OrtsmithError, match=rf"(?s)eigen/v1.zip.*`source.dependency_hashes.eigen` to {found}"):
        ensure_sources(plan)
    assert not is_fetched(plan)
    sources = ensure_sources(plan_for(cache, mirror=str(mirror), dependency_hashes={"eigen": found}))
    assert upstream.read_dependencies(sources.root)["eigen"].sha1 == found
    assert sources.record["eigen"] == f"sha1:{found}"


@pytest.mark.parametrize(
    ("source", "message"),
    [({"sha256": "0" * 64}, "set `source.sha256` to"), ({"dependency_hashes": {"eigne": "0" * 40}}, "mean `eigen`")],
)
def test_wrong_pins_are_refused(cache, mirror, release, source, message):
    with pytest.raises(OrtsmithError, match=message):
        ensure_sources(plan_for(cache, mirror=str(mirror), **source))


def test_an_error_page_in_place_of_the_release_is_not_kept(cache, mirror, release):
    archive, plan = release_path(mirror, VERSION), plan_for(cache, mirror=str(mirror))
    content = archive.read_bytes()
    archive.write_text("<html>Please log in</html>")
    with pytest.raises(OrtsmithError, match="Cannot unpack"):
        ensure_sources(plan)
    archive.write_bytes(content)
    assert (ensure_sources(plan).root / "VERSION_NUMBER").exists()


def test_a_checkout_is_copied_and_left_alone(cache, mirror, checkout):
    mirror.rename(checkout / "mirror")
    before = tree_digests(checkout)
    sources = ensure_sources(plan_for(cache, path=checkout, mirror=str(mirror)))
    assert sources.root.is_relative_to(cache.root)
    assert (sources.root / "mirror/github.com/onnx/v1.zip").exists()
    assert sources.record["origin"] == "folder"
    assert tree_digests(checkout) == before


def test_a_checkouts_key_follows_its_code_alone(cache, checkout):
    key = plan_for(cache, path=checkout).source.key
    checkout = checkout.rename(checkout.with_name("moved"))
    for name in (".git/HEAD", "build/a.o", "onnxruntime/test/new.cc"):
        (checkout / name).parent.mkdir(exist_ok=True)
        (checkout / name).touch()
    assert plan_for(cache, path=checkout).source.key == key
    (checkout / "onnxruntime/core/a.cc").write_text("b")
    assert plan_for(cache, path=checkout).source.key != key


def test_a_folder_of_another_version_or_project_is_refused(checkout, tmp_path):
    with pytest.raises(OrtsmithError, match=r"source\.path: .* holds ONNX Runtime 1\.24\.1, but .* 1\.21\.0"):
        plan_source(Config(source={"path": checkout}))
    with pytest.raises(OrtsmithError, match="no VERSION_NUMBER"):
        plan_source(Config(source={"path": tmp_path}))


def test_mirrors_share_a_key_only_when_the_release_is_pinned(cache):
    assert plan_for(cache, mirror="a").source != plan_for(cache, mirror="b").source
    assert plan_for(cache, mirror="a", sha256="0" * 64).source == plan_for(cache, sha256="0" * 64).source


@pytest.mark.parametrize(
    ("on_debian", "settings", "origin"),
    [
        (True, {}, "debian"),
        (False, {}, "upstream"),
        (True, {"onnxruntime": VERSION}, "upstream"),
        (True, {"source": {"mirror": "m"}}, "upstream"),
        (True, {"source": {"origin": "upstream"}}, "upstream"),
        (False, {"source": {"origin": "debian"}}, "debian"),
    ],
)
def test_choice_of_origin(monkeypatch, on_debian, settings, origin):
    monkeypatch.setattr(identity, "is_debian", lambda: on_debian)
    assert plan_source(Config(**settings)).origin == origin


def test_debian_refuses_what_it_cannot_honour():
    with pytest.raises(OrtsmithError, match=r"Debian has ONNX Runtime 1\.21\.0"):
        plan_source(Config(onnxruntime=VERSION, source={"origin": "debian"}))
    with pytest.raises(OrtsmithError, match=r"source\.mirror applies to upstream"):
        plan_source(Config(source={"origin": "debian", "mirror": "m"}))


def test_what_a_newer_release_turns_on_is_turned_off(tmp_path):
    (tmp_path / "tools/ci_build").mkdir(parents=True)
    (tmp_path / "tools/ci_build/build.py").write_text('parser.add_argument("--use_telemetry")')
    assert known_to(tmp_path, OPT_OUTS) == []
    (tmp_path / "tools/ci_build/build_args.py").write_text('add_argument("--no_telemetry", "--no_kleidiai")')
    assert known_to(tmp_path, OPT_OUTS) == ["--no_kleidiai", "--no_telemetry"]
