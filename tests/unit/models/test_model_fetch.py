import hashlib
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import file_digest
from ortsmith.config.models import ModelSettings
from ortsmith.models.origin.fetch import external_files, is_fetched, model_file
from ortsmith.plan.plan import PlannedModel
from support.caches import flip_a_bit
from support.origins import QuietHandler, plan_without_models, serving, write_tar, write_zip

WEIGHTS = np.arange(600, dtype=np.float32)


def planned(**settings):
    settings = ModelSettings(**settings)
    return PlannedModel(name="m", slug="m", where="config:3: models.m", settings=settings, ingredients={}, key="")


def save_model(path, location="weights é.bin"):
    path.parent.mkdir(parents=True, exist_ok=True)
    model = helper.make_model(helper.make_graph([], "g", [], [], [numpy_helper.from_array(WEIGHTS, "w")]))
    helper.set_model_props(model, {"location": "not a file"})
    onnx.save(model, path, save_as_external_data=True, location=location)
    return file_digest(path)


def assert_loads(path):
    np.testing.assert_array_equal(numpy_helper.to_array(onnx.load(path).graph.initializer[0]), WEIGHTS)


@pytest.fixture
def plan(tmp_path):
    return plan_without_models(Cache(root=tmp_path / "cache"))


def test_a_local_model_is_used_in_place_and_checked(tmp_path, plan):
    digest = save_model(tmp_path / "m.onnx")
    assert model_file(planned(path=tmp_path / "m.onnx", sha256=digest), plan) == tmp_path / "m.onnx"
    with pytest.raises(OrtsmithError, match=f'(?s)^config:3: models.m: .*sha256: "{digest}"'):
        model_file(planned(path=tmp_path / "m.onnx", sha256="0" * 64), plan)


@pytest.mark.parametrize("pin", [None, "0" * 64])
def test_the_digest_in_the_error_is_ready_to_paste(tmp_path, plan, pin):
    digest = save_model(tmp_path / "site/v1/m.onnx")
    with serving(tmp_path / "site") as address, pytest.raises(OrtsmithError, match=f'sha256: "{digest}"'):
        model_file(planned(url=f"{address}/v1/m.onnx", sha256=pin), plan)
    assert not is_fetched(planned(url=f"{address}/v1/m.onnx", sha256=pin), plan)
    assert_loads(model_file(planned(url=f"{address}/v1/m.onnx", sha256=digest), plan))


def test_missing_weights_leave_nothing_that_counts_as_fetched(tmp_path, plan):
    model = planned(url=(tmp_path / "m.onnx").as_uri(), sha256=save_model(tmp_path / "m.onnx", "w.bin"))
    (tmp_path / "w.bin").rename(tmp_path / "away")
    with pytest.raises(OrtsmithError, match=r"w\.bin"):
        model_file(model, plan)
    (tmp_path / "away").rename(tmp_path / "w.bin")
    assert_loads(model_file(model, plan))


def test_weights_outside_the_models_folder_are_refused(tmp_path, plan):
    save_model(tmp_path / "m.onnx", "xxxw.bin")
    (tmp_path / "m.onnx").write_bytes((tmp_path / "m.onnx").read_bytes().replace(b"xxxw", b"../w"))
    with pytest.raises(OrtsmithError, match=r"\.\./w\.bin, which is not"):
        model_file(planned(url=(tmp_path / "m.onnx").as_uri()), plan)


def test_long_names_of_external_files_are_read(tmp_path):
    save_model(tmp_path / "m.onnx", "w" * 200)
    assert external_files(tmp_path / "m.onnx") == ["w" * 200]


def test_a_cached_model_needs_no_slow_import(tmp_path, plan):
    model = planned(url=(tmp_path / "m.onnx").as_uri(), sha256=save_model(tmp_path / "m.onnx"))
    model_file(model, plan)
    script = (
        "import sys; from ortsmith.models.origin.fetch import *\n"
        "model_file(PlannedModel.model_validate_json(sys.argv[1]), Plan.model_validate_json(sys.argv[2]))\n"
        "print(*sys.modules)"
    )
    modules = subprocess.check_output(
        [sys.executable, "-c", script, model.model_dump_json(), plan.model_dump_json()], text=True
    )
    assert not {"requests", "huggingface_hub", "filelock", "onnx", "uv"} & set(modules.split())


@pytest.fixture
def index(tmp_path, monkeypatch):
    folder = tmp_path / "index"
    folder.mkdir()
    (tmp_path / "uv.toml").write_text(f'no-index = true\nfind-links = ["{folder}"]\n')
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))
    monkeypatch.setenv("UV_OFFLINE", "1")
    return folder


def test_a_model_comes_from_a_wheel_in_the_users_index(tmp_path, plan, index):
    digest = save_model(tmp_path / "m.onnx", "w.bin")
    entries = {f"demo/{name}": (tmp_path / name).read_bytes() for name in ("m.onnx", "w.bin")} | {
        "demo-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: demo\nVersion: 1.0\nRequires-Dist: absent\n",
        "demo-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "demo-1.0.dist-info/RECORD": "",
    }
    write_zip(index / "demo-1.0-py3-none-any.whl", entries)
    assert_loads(model_file(planned(pypi="demo==1.0", path="demo/m.onnx", sha256=digest), plan))
    with pytest.raises(OrtsmithError, match=r"Did you mean `demo/m\.onnx`"):
        model_file(planned(pypi="demo==1.0", path="m.onnx", sha256=digest), plan)


def test_a_source_distribution_is_never_run(tmp_path, plan, index):
    write_tar(index / "demo-1.0.tar.gz", {"demo-1.0/setup.py": f"open({str(tmp_path / 'ran')!r}, 'w')"})
    with pytest.raises(OrtsmithError, match=r"(?s)cannot download a wheel of demo==1.0.*usable wheels"):
        model_file(planned(pypi="demo==1.0", path="m.onnx"), plan)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("requirement", ["demo", "demo>=1", "--help", "./demo"])
def test_a_wheel_must_be_an_exact_version(plan, index, requirement):
    with pytest.raises(OrtsmithError, match="name==version"):
        model_file(planned(pypi=requirement, path="m.onnx"), plan)


def test_a_model_and_its_weights_come_from_a_hub_revision(tmp_path, plan, monkeypatch):
    class Hub(QuietHandler):
        def end_headers(self):
            self.send_header("X-Repo-Commit", "1" * 40)
            self.send_header("ETag", hashlib.sha1(self.path.encode()).hexdigest())
            super().end_headers()

    digest = save_model(tmp_path / "hub/owner/name/resolve/v2/onnx/m.onnx")
    model = planned(huggingface="owner/name@v2", path="onnx/m.onnx", sha256=digest)
    script = (
        "import sys; from ortsmith.models.origin.fetch import *\n"
        "model_file(PlannedModel.model_validate_json(sys.argv[1]), Plan.model_validate_json(sys.argv[2]))"
    )
    # The library reads its endpoint once, on import.
    with serving(tmp_path / "hub", Hub) as address:
        env = {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path / "home"), "HF_HUB_DISABLE_TELEMETRY": "1"}
        subprocess.run(
            [sys.executable, "-c", script, model.model_dump_json(), plan.model_dump_json()], env=env, check=True
        )
    assert_loads(model_file(model, plan))


def test_external_data_can_be_pinned_too(tmp_path, plan):
    origin = {"url": (tmp_path / "m.onnx").as_uri(), "sha256": save_model(tmp_path / "m.onnx", "w.bin")}
    weights = (tmp_path / "w.bin").read_bytes()
    pin = hashlib.sha256(weights).hexdigest()
    (tmp_path / "w.bin").write_bytes(weights[::-1])
    for settings in (origin, {"path": tmp_path / "m.onnx"}):
        with pytest.raises(OrtsmithError, match="external data is not that pinned"):
            model_file(planned(**settings, data_sha256=pin), plan)
    (tmp_path / "w.bin").write_bytes(weights)
    assert_loads(model_file(planned(**origin, data_sha256=pin), plan))
    assert not plan.lock_file.path.exists()


def test_unpinned_data_is_locked_when_first_seen(tmp_path, plan):
    model = planned(url=(tmp_path / "m.onnx").as_uri(), sha256=save_model(tmp_path / "m.onnx", "w.bin"))
    model_file(model, plan)
    assert file_digest(tmp_path / "w.bin") in plan.lock_file.path.read_text()
    (tmp_path / "w.bin").write_bytes(WEIGHTS[::-1].tobytes())
    elsewhere = plan.model_copy(update={"cache": Cache(root=tmp_path / "another cache")})
    with pytest.raises(OrtsmithError, match=r"ortsmith\.lock: the external data .* now has the digest"):
        model_file(model, elsewhere)
    assert_loads(model_file(model, plan))


@pytest.mark.parametrize("name", ["model.onnx", "w.bin"])
def test_a_flipped_bit_in_the_cache_is_fetched_again(tmp_path, plan, name):
    model = planned(url=(tmp_path / "m.onnx").as_uri(), sha256=save_model(tmp_path / "m.onnx", "w.bin"))
    flip_a_bit(model_file(model, plan).with_name(name))
    assert file_digest(model_file(model, plan)) == model.settings.sha256
    assert_loads(model_file(model, plan))
