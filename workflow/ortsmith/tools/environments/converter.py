"""The Python packages that convert models, at exactly the configured ONNX Runtime version.

Run as a module, it prints the interpreter that the default version runs in.
"""

import logging
import os
import site
import sys
from pathlib import Path

import pydantic_core

from ortsmith.base import host, seals
from ortsmith.base.cache import Cache
from ortsmith.base.keys import file_digest, key_of
from ortsmith.base.package import ENVS, PACKAGE
from ortsmith.config.schema import Config, release_of
from ortsmith.tools.environments.python import OWN_PYTHON, Python, install_wheels

REQUIREMENTS = ENVS / "converter.txt"
FIRST_WHEELS = {(3, 14): (1, 24)}
"""By version of Python, the first release of ONNX Runtime with a wheel for it. None has one for a later Python."""
STAND_IN = "3.13"

log = logging.getLogger(__name__)


def stand_in_python(version: str) -> Python | None:
    """conda-forge's, if the release has no wheel for the Python that runs ortsmith."""
    first = FIRST_WHEELS.get(sys.version_info[:2])
    has_wheel = OWN_PYTHON == STAND_IN or (first and release_of(version) >= first)
    return None if has_wheel else Python(STAND_IN, host.machine())


def converter_key(version: str) -> str:
    python = STAND_IN if stand_in_python(version) else OWN_PYTHON
    return key_of(version, python, host.system(), host.machine(), file_digest(REQUIREMENTS))


def converter_python(cache: Cache, version: str) -> Path:
    return python.program(cache) if (python := stand_in_python(version)) else Path(sys.executable)


def ensure_converter(cache: Cache, version: str) -> Path:
    def install(folder: Path) -> None:
        log.info("Installing the converter, onnxruntime %s", version)
        failure = f"onnxruntime: cannot install version {version}. It must be a release with a wheel for this Python"
        wanted = ["--compile-bytecode", f"onnxruntime=={version}", "-r", REQUIREMENTS.name]
        install_wheels(wanted, folder, failure, converter_python(cache, version), ENVS)

    if python := stand_in_python(version):
        _own_packages(python, cache)
    return seals.ensure_folder(cache.envs / f"converter-{converter_key(version)}", install)


def activate(cache: Cache, version: str) -> None:
    """Makes this process import onnx, onnxruntime and numpy from the converter environment.

    With a stand-in Python, the program starts again in that one.
    """
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    # Nothing here multiplies large matrices with numpy, and starting its threads is slow.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    folder = ensure_converter(cache, version)
    if python := stand_in_python(version):
        program, path = python.program(cache), os.pathsep.join(_own_packages(python, cache))
        os.execve(program, [str(program), "-s", *sys.orig_argv[1:]], os.environ | {"PYTHONPATH": path})
    sys.path.insert(0, str(folder))


def _own_packages(python: Python, cache: Cache) -> list[str]:
    """ortsmith and what it imports. All but one of them serve any version of Python."""
    core = python.package(f"pydantic-core=={pydantic_core.__version__}", cache)
    sites = [folder for folder in sys.path if folder in (*site.getsitepackages(), site.getusersitepackages())]
    return [str(core), str(PACKAGE.parent), *sites]


if __name__ == "__main__":
    print(converter_python(Cache.of_user(), Config().onnxruntime))
