"""The wheel, installed by pip in an empty environment, and the example service on it."""

import json
import runpy
import subprocess
import unicodedata
import zipfile
from pathlib import Path

import pytest
from benchmarks.serving import EXAMPLE, Environment, installed_bytes, serving

from ortsmith.base.package import PROJECT
from ortsmith.tools.environments.converter import ensure_converter
from support.real import HOST, RealProject
from support.snippets import each_snippet, programs_in


@pytest.fixture(scope="module")
def langid():
    return runpy.run_path(str(PROJECT / "models/make_langid.py"))


@pytest.fixture(scope="module")
def project(real_cache, tmp_path_factory):
    project = RealProject.create(tmp_path_factory.mktemp("wheel"), real_cache, build={"formats": ["wheel"]})
    project.run("verify")
    return project


@pytest.fixture(scope="module")
def shipped(project):
    return project.path / "results" / HOST


@pytest.fixture(scope="module")
def environment(shipped, tmp_path_factory):
    (wheel,) = shipped.glob("wheels/*.whl")
    return Environment.create(tmp_path_factory.mktemp("venv"), wheel, "-r", EXAMPLE / "requirements.txt")


@pytest.fixture(scope="module")
def service(environment, shipped):
    with serving(environment, shipped / "models/langid.ort") as started:
        yield started


def test_it_ran_every_model(project):
    manifest = project.manifest()
    ((name, verification),) = manifest.verification.formats.items()
    assert name.endswith(".whl") and name in manifest.files
    assert (verification.status, verification.device) == ("passed", "local")
    assert set(verification.models) == {"langid", "magika", "vad"}


def test_the_wheel_is_at_most_a_quarter_of_the_stock_one(project, environment):
    stock = ensure_converter(project.plan.cache, project.plan.config.onnxruntime)
    assert 0 < installed_bytes(environment.packages, "onnxruntime*") <= installed_bytes(stock, "onnxruntime*") / 4


def test_the_wheel_carries_its_licences(shipped):
    with zipfile.ZipFile(next(shipped.glob("wheels/*.whl"))) as wheel:
        licences = {Path(name).name for name in wheel.namelist() if ".dist-info/licenses/" in name}
    assert licences == {"LICENSE", "ThirdPartyNotices.txt", "LICENSE-pybind11"}


def test_the_installed_wheel_has_the_python_api(environment, shipped):
    script = Path(__file__).with_name("uses_the_wheel.py")
    done = subprocess.run(
        [environment.python, "-I", "-Werror", script, shipped, PROJECT], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, "done\n"), done.stderr


@each_snippet("python", having="onnxruntime.InferenceSession")
def test_the_manuals_python_runs_on_it(snippet, project, environment):
    subprocess.run([environment.python, "-I", "-c", snippet.text], cwd=project.path, check=True)


def test_the_service_agrees_with_scikit_learn(service, langid):
    pipeline, texts = langid["train"](), [*langid["SAMPLES"], "МОЙ брат, 42 книгу!", "Perché\0 città"]
    predictions = service.predict(texts)
    assert [each["language"] for each in predictions] == list(pipeline.predict(texts))
    assert [each["probability"] for each in predictions] == pytest.approx(
        pipeline.predict_proba(texts).max(1), abs=1e-5
    )
    assert service.predict([unicodedata.normalize("NFD", text) for text in texts]) == predictions


@pytest.mark.parametrize("texts", [[""], ["1 2 3", ""], ["日本語"], ["zz " * 666] * 256])
def test_the_service_names_no_language_for_text_it_cannot_read(service, texts):
    assert [each["language"] for each in service.predict(texts)] == [None] * len(texts)


@pytest.mark.parametrize("texts", [[], "one", [1], ["\ud800"], ["a" * 2001], ["a"] * 257])
def test_the_service_refuses_bad_requests(service, texts):
    status, answer = service.post(json.dumps({"texts": texts}).encode())
    assert (status, json.loads(answer)["detail"][0]["loc"][:2]) == (422, ["body", "texts"])


def test_the_service_refuses_a_huge_body_unread(service):
    connection = service.connection
    connection.request("POST", "/predict", headers={"Content-Type": "application/json", "Content-Length": str(10**9)})
    assert connection.getresponse().status == 413
    connection.close()


def test_the_readmes_programs_run(environment, shipped):
    programs = programs_in(shipped / "README.md", "python")
    assert len(programs) == 3
    for program in programs:
        assert subprocess.check_output([environment.python, "-c", program], cwd=shipped)
