"""Others' packages and weights, fetched when a benchmark first needs them."""

import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

from ortsmith.base import host, processes, seals
from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import file_digest, key_of
from ortsmith.base.package import ENVS
from ortsmith.tools.environments.python import OWN_PYTHON, Python

EXPORTER = Path(__file__).with_name("timm_export.py")
EXPORTER_PACKAGES = ENVS / "benchmarks-export.txt"
TIMM = "timm==1.0.32"
"""Installed apart, to leave out torchvision."""


def pinned(path: Path, sha256: str) -> Path:
    if file_digest(path) != sha256:
        raise OrtsmithError(f"{path} is not the file that the benchmark pins ({sha256}).")
    return path


def package(requirement: str) -> Path:
    """A folder with that wheel's files, and none of its dependencies."""
    return Python(OWN_PYTHON, host.machine()).package(requirement, Cache.of_user())


def exported(repository: str, sha256: str) -> Path:
    """The `.onnx` file of one of timm's networks."""

    def export(folder: Path) -> None:
        weights = pinned(Path(hf_hub_download(f"timm/{repository}", "model.safetensors")), sha256)
        command = [_exporter_python(), "-I", EXPORTER, repository.partition(".")[0], weights, folder / "model.onnx"]
        processes.run(command, f"Cannot export timm/{repository}")

    key = key_of(sha256, file_digest(EXPORTER), file_digest(EXPORTER_PACKAGES))
    return seals.ensure_folder(Cache.of_user().downloads / f"timm-{key}", export) / "model.onnx"


def _exporter_python() -> Path:
    def install(folder: Path) -> None:
        processes.run([sys.executable, "-m", "venv", folder], "Cannot make the exporter's environment")
        # pip, since its configuration is where users point to PyTorch's CPU build.
        pip = [folder / "bin/python", "-m", "pip", "install", "--no-compile", "--only-binary=:all:"]
        processes.run([*pip, "-r", EXPORTER_PACKAGES], "Cannot install PyTorch")
        processes.run([*pip, "--no-deps", TIMM], "Cannot install timm")

    key = key_of(OWN_PYTHON, TIMM, file_digest(EXPORTER_PACKAGES))
    return seals.ensure_folder(Cache.of_user().envs / f"timm-{key}", install) / "bin/python"
