"""The stock ONNX Runtime: the library that `pip install onnxruntime` brings."""

from pathlib import Path

from ortsmith.base.cache import Cache
from ortsmith.tools.environments.converter import ensure_converter


def stock_library(cache: Cache, version: str) -> Path:
    """This machine's, which has the C API and needs no Python."""
    return ensure_converter(cache, version) / f"onnxruntime/capi/libonnxruntime.so.{version}"
