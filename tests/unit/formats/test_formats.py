"""Choosing formats, and the files that need no compiler of ours."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from ortsmith.base import files, processes
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import files_below
from ortsmith.base.package import PROJECT
from ortsmith.config.load import load_config
from ortsmith.config.schema import Config
from ortsmith.config.targets import TARGETS, host_target
from ortsmith.formats import arrays
from ortsmith.formats.arrays import array_name
from ortsmith.formats.finders import finder_files, system_libraries
from ortsmith.formats.registry import FORMATS, with_formats
from ortsmith.formats.shipping import ship_formats
from ortsmith.formats.wheel.packing import wheel_version, write_wheel
from ortsmith.pipeline.planning import make_plan
from ortsmith.pipeline.stages import verify
from ortsmith.plan.plan import PlannedTarget
from ortsmith.plan.results import Draft
from ortsmith.tools.environments.python import Python, pythons_for
from support.shipments import make_shipment

LANGID = json.dumps(str(PROJECT / "models/langid.onnx"))


@pytest.fixture
def plan_of(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def plan(text, names=("m",)):
        Path("c.yaml").write_text(f"{text}\nmodels:\n" + "".join(f"  {name}: {LANGID}\n" for name in names))
        return make_plan(load_config([Path("c.yaml")]))

    return plan


def with_build(**build):
    return Config.model_validate({"build": build})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("build:\n  formats: wheel\n  exceptions: false", "c.yaml:3: build.exceptions: Python's bindings report"),
        ("build:\n  formats: [static]\n  engine: upstream", "c.yaml:2: build.formats: only the fast engine makes"),
        ("build: {formats: [wheel]}\ntargets: [linux-armv7]", "`wheel` needs one of these in `targets`: linux-x86_64"),
        ("build: {formats: [wheel], kind: full}", "c.yaml:1: build.formats: a `wheel` is only for inference"),
        ("build: {python_versions: 3.12}", "c.yaml:1: build.python_versions: add `wheel` to `build.formats`."),
        ("build: {formats: [wheel], python_versions: [3.9]}", "c.yaml:1: build.python_versions.0: expected"),
        ("build: {formats: [wheels]}", "Did you mean `wheel`?"),
    ],
)
def test_a_conflict_is_refused_while_planning(plan_of, text, message):
    with pytest.raises(OrtsmithError) as refusal:
        plan_of(text)
    assert message in str(refusal.value)


def test_models_with_one_name_in_c_are_refused_only_if_embedded(plan_of):
    assert len(plan_of("", ["a-b", "a.b"]).models) == 2
    with pytest.raises(OrtsmithError, match=r"models\.a\.b: this model and a-b would both be `a_b` in C"):
        plan_of("build: {embed_models: true}", ["a-b", "a.b"])
    assert array_name("語") != array_name("言")


def test_versions_are_read_as_typed(plan_of):
    config = plan_of("build: {formats: wheel, python_versions: [3.13, 3.10, '3.10']}").config
    assert [python.version for python in pythons_for(host_target(), config)] == ["3.10", "3.13"]


def test_only_what_is_compiled_enters_the_key(plan_of):
    def ingredients(build):
        return json.dumps(plan_of(f"build: {{{build}}}").targets[host_target().name].ingredients)

    assert ingredients("") == ingredients("embed_models: true")
    assert ingredients("formats: static") == ingredients("formats: [shared, static]")
    builds = ["", "formats: static", *(f"formats: wheel, python_versions: 3.{minor}" for minor in (10, 12))]
    assert len(set(map(ingredients, builds))) == len(builds)


def formats_for(target, config):
    return with_formats(PlannedTarget(target=TARGETS[target], ingredients={}), config).formats


def test_a_target_with_none_of_the_formats_gets_the_shared_library():
    config = with_build(formats=["wheel"])
    assert formats_for("android-x86", config) == ("shared",)
    assert formats_for("linux-aarch64", config) == ("wheel",)


def test_an_aar_needs_the_shared_library():
    config = Config.model_validate({"targets": ["android-x86"], "build": {"formats": ["static", "aar"]}})
    assert formats_for("android-x86", config) == ("shared", "static", "aar")


def built(tmp_path, **build):
    shipment = make_shipment(tmp_path, config=with_build(**build))
    job = shipment.job("verify")
    runtime = shipment.results.runtime(shipment.target, job.shipment.runtime_key)
    for path in (runtime.library, runtime.symbols, runtime.shipped / "include/api.h", runtime.shipped / "LICENSE"):
        files.write_text(path, path.name)
    if "static" in job.shipment.planned.formats:
        for path in (runtime.archive, runtime.linked_archive, shipment.shipped.library.with_suffix(".a")):
            files.write_text(path, "an archive")
    return shipment, job, runtime


@pytest.mark.parametrize(
    ("formats", "suffixes"),
    [("shared", ".cmake .debug .h .pc .so"), ("static", ".a .cmake .h .pc"), ("wheel", "")],
)
def test_only_the_formats_asked_for_are_shipped(tmp_path, formats, suffixes):
    shipment, job, _ = built(tmp_path, formats=formats)
    ship_formats(job.shipment, Draft(shipment.results.root, tmp_path / "draft"))
    assert {path.suffix for path in files_below(tmp_path / "draft")} == {"", *suffixes.split()}


def test_a_static_library_that_fails_fails_the_target(tmp_path):
    shipment, job, _ = built(tmp_path, formats=["shared", "static"])
    shipment.install_runner('case "$1" in *archive.so) exit 3;; esac')
    with pytest.raises(OrtsmithError, match=r"/lib/libonnxruntime\.a: verification failed for 1 of 1 models"):
        verify.verify(job)
    verification = shipment.manifest.verification
    assert (verification.status, verification.models["m0"].status) == ("failed", "passed")
    assert verification.formats["lib/libonnxruntime.a"].status == "failed"


def test_c_programs_link_what_the_library_loads():
    needs = ["libstdc++.so.6", "libm.so.6", "libgcc_s.so.1", "libc.so.6", "ld-linux-x86-64.so.2", "liblog.so"]
    assert system_libraries(needs) == ["stdc++", "m", "log"]


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
@pytest.mark.parametrize(
    ("wanted", "found"),
    [("", True), ("1.20", True), ("1.21.0 EXACT", True), ("1.22", False), ("1.20 EXACT", False), ("1...<1.21", False)],
)
def test_find_package_compares_versions(tmp_path, wanted, found):
    shipment = make_shipment(tmp_path).job("ship").shipment
    for name, text in finder_files(
        "1.21.0", [FORMATS[name].linking(shipment) for name in ("shared", "static")]
    ).items():
        files.write_text(tmp_path / "sdk" / name, text)
    search = f"find_package(onnxruntime {wanted} REQUIRED PATHS sdk NO_DEFAULT_PATH)\n"
    (tmp_path / "CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.19)\nproject(p NONE)\n{search * 2}")
    done = subprocess.run(["cmake", "-S", tmp_path, "-B", tmp_path / "build"], capture_output=True, text=True)
    assert (done.returncode == 0) == found, done.stderr


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs GCC")
def test_an_array_holds_the_very_bytes(tmp_path):
    content = bytes(range(256)) + b'??/ \\n "\x017\x00' + os.urandom(10_000)
    (tmp_path / "m.ort").write_bytes(content)
    (tmp_path / arrays.HEADER).write_text(arrays.header(["m"]))
    arrays.write_array("m", tmp_path / "m.ort", tmp_path / "m.c")
    (tmp_path / "main.c").write_text(
        f'#include <stdio.h>\n#include "{arrays.HEADER}"\n'
        "int main(void) { return !fwrite(onnxruntime_model_m, onnxruntime_size_of_m, 1, stdout); }\n"
    )
    strict = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    processes.run(["gcc", *strict, "main.c", "m.c", "-o", "print"], "It does not compile", cwd=tmp_path)
    assert subprocess.check_output([tmp_path / "print"]) == content


def test_a_wheel_is_reproducible_and_installs_only_where_it_fits(tmp_path):
    python, version = Python("3.12", "aarch64"), wheel_version("1.21.0", "0123456789abc")
    for folder in ("a", "b"):
        write_wheel(tmp_path / folder, version, python, {"__init__.py": b"1"}, {"LICENSE": PROJECT / "LICENSE"})
    first, second = sorted(tmp_path.glob("*/*.whl"))
    assert first.name == "onnxruntime-1.21.0+ortsmith.k0123456789-cp312-cp312-manylinux_2_28_aarch64.whl"
    assert first.read_bytes() == second.read_bytes()
    python.install(first, tmp_path / "site", "--no-index")
    assert (tmp_path / "site/onnxruntime/__init__.py").read_bytes() == b"1"
    with pytest.raises(OrtsmithError, match="Cannot install"):
        Python("3.12", "x86_64").install(first, tmp_path / "other", "--no-index")
