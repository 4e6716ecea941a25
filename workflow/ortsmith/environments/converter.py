"""The Python packages that convert models, at exactly the configured ONNX Runtime version."""

import logging
import os
import sys
import sysconfig
from pathlib import Path

from ortsmith import files, processes
from ortsmith.keys import file_digest, key_of
from ortsmith.locations import ENVS, Cache

REQUIREMENTS = ENVS / "converter.txt"

log = logging.getLogger(__name__)


def converter_key(version: str) -> str:
    abi = sysconfig.get_config_var("SOABI") or sysconfig.get_config_var("EXT_SUFFIX")  # Windows has only the latter
    return key_of(version, abi, file_digest(REQUIREMENTS))


def ensure_converter(cache: Cache, version: str) -> Path:
    def install(folder: Path) -> None:
        from uv import find_uv_bin

        log.info("Installing the converter, onnxruntime %s", version)
        command = [find_uv_bin(), "pip", "install", "--python", sys.executable, "--compile-bytecode"]
        places = ["--target", str(folder), "--cache-dir", str(cache.downloads / "uv")]
        processes.run(
            [*command, *places, "--only-binary=:all:", f"onnxruntime=={version}", "-r", REQUIREMENTS.name],
            f"onnxruntime: cannot install version {version}. It must be a release with a wheel for this Python",
            cwd=REQUIREMENTS.parent,
        )

    return files.ensure_folder(cache.envs / f"converter-{converter_key(version)}", install)


def activate(cache: Cache, version: str) -> None:
    """Makes this process import onnx, onnxruntime and numpy from the converter environment."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    # Nothing here multiplies large matrices with numpy, and starting its threads is slow.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.path.insert(0, str(ensure_converter(cache, version)))
