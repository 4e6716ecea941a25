"""What a real run ships."""

import subprocess

import numpy as np
import pytest
from benchmarks.workloads import TEXT
from elftools.elf.elffile import ELFFile
from packaging.version import Version

from ortsmith.base.keys import tree_digests
from ortsmith.evaluation.devices.local import LocalDevice
from ortsmith.evaluation.runner.runner import RunError, Runner, Scenario
from ortsmith.evaluation.verify.verdicts import verify_on
from ortsmith.models.cases.values import write_values
from ortsmith.pipeline.job import Job
from ortsmith.tools.sources.prepare import ensure_sources
from support.caches import flip_a_bit
from support.real import HOST, RealProject

TARGETS = ["linux-x86_64", "linux-aarch64"]
SYSTEM = ("libc.", "libm.", "libdl.", "librt.", "libpthread.", "libstdc++.", "libgcc_s.", "ld-linux")
OLDEST = {"GLIBC": "2.28", "GLIBCXX": "3.4.25", "CXXABI": "1.3.11", "GCC": "7.0.0"}


def test_the_default_run_fills_results(default_project):
    results = default_project.path / "results"
    expected = ["required_operators.config", "summary.json", "report.html", f"benchmarks/{HOST}.json"]
    expected += [f"{HOST}/{name}" for name in ("include/onnxruntime_c_api.h", "LICENSE", "ThirdPartyNotices.txt")]
    for model in ("langid", "magika", "vad"):
        expected += [f"optimized/{model}.onnx", f"{HOST}/models/{model}.ort"]
    assert [name for name in expected if not (results / name).stat().st_size] == []
    assert set(default_project.manifest().runtime.edits.values()) == {"applied"}
    assert "Nothing to be done" in default_project.run()


@pytest.mark.parametrize("target", TARGETS)
def test_every_model_verifies(both_targets, target):
    verification = both_targets.manifest(target).verification
    assert (verification.status, verification.emulated) == ("passed", target != HOST)
    assert verification.models.keys() == both_targets.settings["models"].keys()


@pytest.mark.parametrize("target", TARGETS)
def test_the_library_needs_only_an_old_system(both_targets, target):
    needs = both_targets.manifest(target).runtime.needs
    assert "libc.so.6" in needs
    assert all(name.startswith(SYSTEM) for name in needs)
    for series, number in (version.split("_") for versions in needs.values() for version in versions):
        assert Version(number) <= Version(OLDEST[series])
    with both_targets.library(target).open("rb") as file:
        elf = ELFFile(file)
        assert not {tag.entry.d_tag for tag in elf.get_section_by_name(".dynamic").iter_tags()} & {
            "DT_RPATH",
            "DT_RUNPATH",
        }
        exported = {each.name for each in elf.get_section_by_name(".dynsym").iter_symbols() if each["st_value"]}
    assert exported == {"OrtGetApiBase", "OrtSessionOptionsAppendExecutionProvider_CPU"}
    content, cache = both_targets.library(target).read_bytes(), both_targets.plan.cache
    assert not [path for path in (cache.envs, cache.downloads, cache.builds) if bytes(path) in content]


def test_a_c_program_links_against_the_shipped_folder(default_project, tmp_path):
    shipped = default_project.path / "results" / HOST
    source = (
        '#include <stdio.h>\n#include "onnxruntime_c_api.h"\nint main() { puts(OrtGetApiBase()->GetVersionString()); }'
    )
    (tmp_path / "app.c").write_text(source)
    flags = [f"-I{shipped}/include", f"-L{shipped}/lib", f"-Wl,-rpath,{shipped}/lib", "-lonnxruntime"]
    subprocess.run(["cc", "app.c", *flags, "-o", "app"], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "app"], text=True) == "1.21.0\n"


def test_sizes_are_attributed(default_project):
    sizes = default_project.manifest().runtime.sizes
    assert sum(sizes.components.values()) == sizes.stripped == default_project.library().stat().st_size
    assert min(sizes.components.values()) >= 0
    assert 0 < sum(size for _, size in sizes.kernel_groups) < sizes.stripped
    symbols = (default_project.path / "results/symbols" / HOST / "libonnxruntime.so.debug").read_bytes()
    assert b"InferenceSession3Run" in symbols
    assert b"InferenceSession3Run" not in default_project.library().read_bytes()


def test_the_source_tree_is_excluded_and_the_pristine_one_is_not(default_project):
    name = "onnxruntime/core/providers/cpu/cpu_execution_provider.cc"
    pristine = ensure_sources(default_project.plan).root / name

    def kept(path):
        return [
            line for line in path.read_text().splitlines() if line.lstrip().startswith("BuildKernelCreateInfo<ONNX")
        ]

    excluded = default_project.path / "results/source" / HOST / name
    assert 15 < len(kept(excluded)) < 200 < len(kept(pristine))
    assert "ortsmith::RegisterConv(" in excluded.read_text() and excluded.with_name("ortsmith").is_dir()


@pytest.fixture
def runner(default_project, monkeypatch):
    monkeypatch.chdir(default_project.path)
    job = Job(default_project.plan, HOST, 1, default_project.results.verify_stamp(HOST))
    return Runner.of_shipped(job.shipment, LocalDevice())


def test_a_wrong_shape_is_an_error_status(default_project, runner, tmp_path):
    write_values(tmp_path / "inputs", {"bytes": np.zeros((1, 7), np.int32)})
    scenario = Scenario(default_project.results.shipped(HOST).model("magika"), [tmp_path / "inputs"])
    with (
        pytest.raises(RunError, match="failed with status 2: Got invalid dimensions for input: bytes"),
        runner.run(scenario),
    ):
        pass


def test_a_kernels_own_check_keeps_its_text(default_project, runner, tmp_path):
    inputs = {"input": np.zeros((1, 1), np.float32), "state": np.zeros((2, 1, 128), np.float32), "sr": np.array(16000)}
    write_values(tmp_path / "inputs", inputs | {"state": np.zeros((2, 3, 128), np.float32)})
    scenario = Scenario(default_project.results.shipped(HOST).model("vad"), [tmp_path / "inputs"])
    with (
        pytest.raises(RunError, match=r"failed with status \d+: Non-zero status code .* Status Message: \w+"),
        runner.run(scenario),
    ):
        pass


@pytest.mark.parametrize("loading", ["path", "memory"])
@pytest.mark.parametrize("kept", [3, 100, 1_000_000])
def test_a_truncated_model_is_an_error_status(default_project, runner, tmp_path, loading, kept):
    (tmp_path / "cut.ort").write_bytes(default_project.results.shipped(HOST).model("magika").read_bytes()[:kept])
    with (
        pytest.raises(RunError, match="loading the model failed with status"),
        runner.run(Scenario(tmp_path / "cut.ort", [], loading)),
    ):
        pass


def test_edited_files_are_restored_and_the_edits_kept(default_project, tmp_path):
    project = RealProject.create(tmp_path, default_project.cache)
    project.run("verify")
    shipped = tmp_path / "results" / HOST
    clean = tree_digests(shipped)
    assert clean == tree_digests(default_project.path / "results" / HOST)
    for name in ("models/magika.ort", "include/onnxruntime_c_api.h", "required_operators.config"):
        flip_a_bit(shipped / name)
    assert "magika.ort" in project.run("verify").partition("edited after ortsmith wrote it")[0].splitlines()[-1]
    assert tree_digests(shipped) == clean
    assert len(tree_digests(tmp_path / "results/set-aside")) == 3


def test_wrong_weights_and_a_missing_kernel_fail_verification(default_project, both_targets, tmp_path, monkeypatch):
    project = RealProject.create(tmp_path, default_project.cache, models=both_targets.settings["models"])
    project.run("build")
    model = tmp_path / "results" / HOST / "models/magika.ort"
    content = bytearray(model.read_bytes())
    middle = len(content) // 8 * 4
    content[middle : middle + 40_000] = bytes(40_000)
    model.write_bytes(content)
    project.library().write_bytes(default_project.library().read_bytes())
    monkeypatch.chdir(tmp_path)
    verdicts = verify_on(LocalDevice(), project.plan, HOST).models
    assert [verdicts[name].status for name in ("langid", "magika", "vad")] == ["passed", "failed", "passed"]
    assert "Could not find an implementation" in verdicts["double"].problems[0]


def test_the_text_workload_verifies(default_project, tmp_path):
    # With the classifier, it shares the default project's objects.
    models = TEXT | {"langid": default_project.settings["models"]["langid"]}
    project = RealProject.create(tmp_path, default_project.cache, models=models)
    project.run("verify")
    verdicts = project.manifest().verification.models
    assert [verdicts[name].status for name in TEXT] == ["passed", "passed"]
