"""The DLL that a Linux host builds, under Wine. Every path has a space and letters outside ASCII."""

import random
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from benchmarks.conformance.groups import needs_other_flags
from benchmarks.conformance.suite import node_tests
from benchmarks.conformance.trial import Trial

from ortsmith.base import files
from ortsmith.base.cache import Cache
from ortsmith.evaluation.devices.selection import device_for
from ortsmith.evaluation.runner.options import SessionOptions
from ortsmith.evaluation.runner.runner import Runner, Scenario
from ortsmith.evaluation.verify.verdicts import Subject, verify_model
from ortsmith.plan.shipment import Shipment
from ortsmith.runtime import pe
from ortsmith.runtime.request import BuildRequest
from support.conversions import model, save
from support.precisions import write_models
from support.real import HOST, RealProject

TARGET = "windows-x86_64"
WEIGHTS = np.arange(12, dtype=np.float32).reshape(4, 3) - 5
CMAKE = """\
cmake_minimum_required(VERSION 3.20)
project(app C)
find_package(onnxruntime 1.21 REQUIRED)
add_executable(app uses_the_dll.c)
target_link_libraries(app onnxruntime::onnxruntime)
"""

pytestmark = pytest.mark.skipif(not shutil.which("wine"), reason="needs Wine")


def built(factory, cache, **settings):
    project = RealProject.create(factory.mktemp("pc") / "é ü 模型", cache, **settings)
    project.run()
    return project


def shipment_of(project):
    return Shipment.of(project.plan.model_copy(update={"results_folder": project.path / "results"}), TARGET)


def runner_of(shipment):
    return Runner.of_shipped(shipment, device_for(shipment.target, shipment.plan))


@pytest.fixture(scope="module")
def default(real_cache, tmp_path_factory):
    return built(tmp_path_factory, real_cache, targets=[HOST, TARGET])


@pytest.fixture(scope="module")
def candidates(real_cache, tmp_path_factory):
    """Those that need no other build flags, and so no other cold build."""
    trial = Trial(tmp_path_factory.mktemp("nodes"), Cache(root=real_cache))
    converted, _ = trial.convert(random.Random(0).sample(node_tests(trial.cache), 60))
    return [each for each in converted if each.passes_on_wheel and not needs_other_flags(each.required)]


@pytest.fixture(scope="module")
def varied(real_cache, tmp_path_factory, candidates):
    """Node tests, and models of each precision that reach MLAS's own kernels and not ours."""
    folder = tmp_path_factory.mktemp("models")
    dense = save(model("g (float[2,4] x) => (float[2,3] y) { y = MatMul(x, w) }", w=WEIGHTS), folder / "dense.onnx")
    models = {each.test.name: {"path": str(each.test.model), "samples": str(each.test.folder)} for each in candidates}
    models |= {"dense": {"path": str(dense), "optimize": "portable"}} | write_models(folder)
    return built(tmp_path_factory, real_cache, models=models, targets=[TARGET], build={"ml_ops": True})


def test_the_default_models_verify_and_are_not_timed(default):
    verification = default.manifest(TARGET).verification
    assert (verification.status, verification.device, verification.emulated) == ("passed", "Wine", True)
    assert "it is emulated" in (default.path / default.results.benchmarks(TARGET)).read_text()


def test_it_has_the_linux_librarys_models_and_nearly_its_size(default):
    windows, linux = default.manifest(TARGET), default.manifest()
    assert windows.runtime.sizes.stripped <= 1.3 * linux.runtime.sizes.stripped
    assert windows.files["models/magika.ort"] == linux.files["models/magika.ort"]
    assert "ortsmith;" in shipment_of(default).shipped.operators.read_text()


def test_it_exports_the_c_api_and_needs_only_windows(default):
    shipment = shipment_of(default)
    exported = pe.exports(shipment.library, BuildRequest.of(shipment).toolchain)
    assert exported == ["OrtGetApiBase", "OrtSessionOptionsAppendExecutionProvider_CPU"]
    needs = default.manifest(TARGET).runtime.needs
    assert "KERNEL32.dll" in needs
    assert [
        name for name in needs if not re.fullmatch(r"(KERNEL32|ADVAPI32|api-ms-win-(crt|core)-.*)\.dll", name)
    ] == []


def test_mlas_keeps_its_kernels_and_nothing_lies_below_the_stack_pointer(varied):
    shipment = shipment_of(varied)
    objdump = BuildRequest.of(shipment).toolchain.tool("llvm-objdump")
    code = subprocess.check_output([objdump, "-d", "-Mintel", shipment.runtime.symbols], text=True)
    for kernel in ("MlasGemmFloatKernelFma3", "MlasGemmFloatKernelAvx512F", "MlasGemmU8S8KernelAvx2"):
        assert f"<{kernel}>:" in code
    assert re.findall(r".*\[rsp - .*", code) == []


@pytest.mark.parametrize("project", ["default", "varied"])
def test_each_model_verifies_on_two_threads(request, project):
    project = request.getfixturevalue(project)
    assert project.manifest(TARGET).verification.status in ("passed", "inconclusive")
    shipment = shipment_of(project)
    runner = replace(runner_of(shipment), imposed=SessionOptions(threads=2))
    problems = {slug: verify_model(runner, Subject.of(shipment, slug)).problems for slug in shipment.plan.models}
    assert {slug: found for slug, found in problems.items() if found} == {}


@pytest.mark.parametrize("options", [SessionOptions(), SessionOptions(threads=2, loading="mapped")])
def test_node_tests_give_their_own_outputs(varied, candidates, options):
    assert len(candidates) >= 40
    shipment = shipment_of(varied)
    for each in candidates:
        scenario = Scenario(shipment.shipped.model(each.test.name), [each.conversion.inputs(0)], options=options)
        with runner_of(shipment).run(scenario) as recording:
            assert (each.test.name, each.test.problems(recording.outputs(0))) == (each.test.name, ())


def test_a_c_program_links_through_the_cmake_package(varied, tmp_path):
    shipment = shipment_of(varied)
    toolchain, build = BuildRequest.of(shipment).toolchain, tmp_path / "build"
    shutil.copy(Path(__file__).with_name("uses_the_dll.c"), tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(CMAKE)
    defines = toolchain.cmake_defines() | {"onnxruntime_DIR": shipment.library.parent / "cmake/onnxruntime"}
    cmake = toolchain.build_tools / "cmake"
    settings = [f"-D{name}={value}" for name, value in defines.items()]
    subprocess.run([cmake, "-GNinja", "-S", tmp_path, "-B", build, *settings], check=True, env=toolchain.environment())
    subprocess.run([cmake, "--build", build], check=True, env=toolchain.environment())
    shutil.copy(shipment.library, build)
    files.copy(shipment.shipped.model("dense"), build / "modèles 模型/dense.ort")

    wine = BuildRequest.of(shipment).platform.emulator(shipment.plan.cache).command()
    done = subprocess.run([*wine, build / "app.exe"], cwd=build, capture_output=True, timeout=120)
    assert done.returncode == 0, done
    values, wrong_shape, missing, thrown = done.stdout.decode().strip().splitlines()
    assert list(map(float, values.split())) == (np.arange(1, 9).reshape(2, 4) @ WEIGHTS).ravel().tolist()
    assert wrong_shape == "2"  # ORT_INVALID_ARGUMENT
    assert "missing.ort" in missing
    assert "affinit" in thrown or "processor" in thrown
    assert re.search(r"\d{4}-\d\d-\d\d [\d:.]+ \[I:onnxruntime", done.stderr.replace(b"\0", b"").decode())
