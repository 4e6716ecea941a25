"""The stock ONNX Runtime: the library that `pip install onnxruntime` brings. It has the C API, and needs no Python."""

from pathlib import Path

from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.config.targets import HOSTS, Target, host_target
from ortsmith.tools.environments.converter import STAND_IN, ensure_converter
from ortsmith.tools.environments.python import Python


def stock_library(cache: Cache, version: str, target: Target | None = None) -> Path:
    """By default this machine's. Raises an OrtsmithError where there is none."""
    target = target or host_target()
    if target.name not in HOSTS:
        raise OrtsmithError(f"no wheel has a library that the runner loads on {target.name}")
    if target.is_native:
        folder = ensure_converter(cache, version)
    else:
        folder = Python(STAND_IN, target.machine).package(f"onnxruntime=={version}", cache)
    if not (library := folder / f"onnxruntime/capi/libonnxruntime.so.{version}").is_file():
        raise OrtsmithError(f"the wheel of {version} has no {library.name}")
    return library
