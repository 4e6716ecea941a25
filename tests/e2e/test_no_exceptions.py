"""The vision workload with `exceptions: false`: the smallest build, and the one that the benchmarks lead with."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from benchmarks.workloads import VISION
from elftools.elf.elffile import ELFFile

from support.real import HOST, RealProject
from support.trimmed import error_codes, run_c

MISUSE = Path(__file__).parents[1] / "support/misuse.c"
OCR = ("ocr", "x", "save_infer_model/scale_0.tmp_1")
MAGIKA = ("magika", "bytes", "target_label")
NOT_IMPLEMENTED = 9
THROWING = {"__cxa_allocate_exception", "__cxa_throw"}


@pytest.fixture(scope="module")
def project(real_cache, tmp_path_factory):
    project = RealProject.create(
        tmp_path_factory.mktemp("vision"), real_cache, models=VISION, build={"exceptions": False}
    )
    project.run("verify")
    return project


def run_program(project, folder, model, shape):
    """Runs a C program, linked against the shipped library, on an input of this shape."""
    name, *tensors = model
    return run_c(
        project, MISUSE, folder, project.path / f"results/{HOST}/models/{name}.ort", *tensors, *map(str, shape)
    )


def imports(project):
    with project.library().open("rb") as file:
        symbols = ELFFile(file).get_section_by_name(".dynsym").iter_symbols()
        return {symbol.name for symbol in symbols if symbol["st_shndx"] == "SHN_UNDEF"}


def test_both_models_verify(project):
    manifest = project.manifest()
    assert (manifest.verification.status, set(manifest.verification.models)) == ("passed", {"magika", "ocr"})
    assert manifest.runtime.engine == "fast" and "--disable_exceptions" in manifest.runtime.flags
    assert set(manifest.runtime.edits.values()) == {"applied"}


def test_it_is_under_half_of_upstreams_size(project):
    assert project.library().stat().st_size < 650_000  # docs/benchmarks.md has the figures


def test_it_throws_nothing_and_has_next_to_no_unwind_tables(project, default_project):
    assert imports(default_project) >= THROWING
    assert not imports(project) & THROWING
    # The pieces of libstdc++ that are linked in bring their own.
    assert project.manifest().runtime.sizes.components["unwind tables"] < 8_000
    assert default_project.manifest().runtime.sizes.components["unwind tables"] > 100_000


@pytest.mark.parametrize(
    ("shape", "status", "said"),
    [
        ((1, 3, 48, 192), 0, "ok"),
        ((1, 4, 48, 192), 1, "returned: Got invalid dimensions for input: x"),
        ((1, 3, 0, 0), 1, "returned: Non-zero status code returned while running Conv node"),
    ],
)
def test_an_error_that_is_a_status_is_still_returned(project, tmp_path, shape, status, said):
    done = run_program(project, tmp_path, OCR, shape)
    assert done.returncode == status, done.stderr
    assert done.stdout.startswith(said)


def test_an_error_that_would_be_thrown_aborts_with_its_message(project, default_project, tmp_path):
    message = "Tensor shape.Size() must be >= 0"
    caught = run_program(default_project, tmp_path, MAGIKA, (1, -1))
    assert caught.returncode == 1 and message in caught.stdout
    aborted = run_program(project, tmp_path, MAGIKA, (1, -1))
    assert aborted.returncode == -signal.SIGABRT and message in aborted.stderr


def test_packed_relocations_survive_the_tools_that_packagers_use(project, tmp_path):
    assert project.manifest().runtime.sizes.components["relocations"] < 8_000
    stripped = tmp_path / "libonnxruntime.so"
    subprocess.run(["strip", project.library(), "-o", stripped], check=True)
    version = "import ctypes, sys; base = ctypes.CDLL(sys.argv[1]).OrtGetApiBase; "
    version += "base.restype = ctypes.POINTER(ctypes.CFUNCTYPE(ctypes.c_char_p)); print(base()[1]().decode())"
    assert subprocess.check_output([sys.executable, "-c", version, stripped], text=True) == "1.21.0\n"


def test_trimmed_functions_return_an_error_and_named_ones_stay(project, tmp_path):
    build = {"exceptions": False, "trim": ["api", "parallel"], "keep_functions": "SetDeterministicCompute"}
    trimmed = RealProject.create(tmp_path / "trimmed", project.cache, models=VISION, build=build)
    trimmed.run("verify")
    assert trimmed.manifest().verification.status == "passed"
    assert trimmed.library().stat().st_size < project.library().stat().st_size - 30_000
    gone = trimmed.manifest().runtime.trimmed_functions
    assert {"RunWithBinding", "SessionGetModelMetadata"} <= set(gone)
    refused = dict.fromkeys(gone) | {"SetSessionExecutionMode": "options, ORT_PARALLEL"}
    codes = error_codes(trimmed, tmp_path, refused | {"SetDeterministicCompute": "options, 1"})
    assert codes == dict.fromkeys(refused, NOT_IMPLEMENTED) | {"SetDeterministicCompute": 0}
